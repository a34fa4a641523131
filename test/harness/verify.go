package harness

// Verify requires that `kferry verify` finds no difference in a file's flows.
func Verify(t T, file string, args ...string) {
	t.Helper()
	Kferry(t, append([]string{"verify", "--config", file}, args...)...).OK(t)
}
