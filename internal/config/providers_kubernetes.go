package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// kferry does not talk to Kubernetes. It finds each Secret or ConfigMap in a directory of that name, as a pod mounts them.

const (
	secretsVariable = "KFERRY_SECRETS_DIR"
	usualSecrets    = "/etc/kferry/secrets"

	// What a Strimzi resource's references to Secrets become. The second escapes its value for sasl.jaas.config.
	secretProvider, jaasSecretProvider = "kferry-secret", "kferry-jaas-secret"

	kubernetesSecrets    = "KubernetesSecretConfigProvider"
	kubernetesConfigMaps = "KubernetesConfigMapConfigProvider"
)

var (
	secretName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	secretFile = regexp.MustCompile(`^[\w.*?-]+$`)
)

// mounted looks up ${provider:[namespace/]name:key}. A key with * joins all that match.
func (r *reader) mounted(opts Options) provider {
	root, _ := opts.lookupEnv(secretsVariable)
	return func(name, key string) (string, bool, error) {
		if name = path.Base(name); !secretName.MatchString(name) || !secretFile.MatchString(key) {
			return "", false, errors.New("it takes the name of a Secret or a ConfigMap, and a key in it")
		}
		dir := filepath.Join(cmp.Or(root, usualSecrets), name)
		files, _ := fs.Glob(os.DirFS(dir), key) // the pattern is sound
		var values []string
		for _, file := range files {
			value, found, err := directoryFile(dir, file)
			if err != nil {
				return "", false, err
			} else if found {
				values = append(values, value)
			}
		}
		if len(values) > 0 {
			return strings.Join(values, "\n"), true, nil
		}
		missing := fmt.Sprintf("%s is not mounted at %s with the key that the file names; %s chooses the directory", name, QuotePath(dir), secretsVariable)
		if !opts.Offline {
			return "", false, errors.New(missing)
		}
		r.warn(Suspicious, &entry{}, "the Secret or ConfigMap "+missing)
		return "${" + secretProvider + ":" + name + "}", true, nil
	}
}

func forJAAS(look provider) provider {
	return func(path, name string) (string, bool, error) {
		value, found, err := look(path, name)
		return escapeJAAS(strings.TrimRight(value, "\r\n")), found, err // kubectl keeps the newline of a file or of echo
	}
}

// escapeJAAS prepares text to stand in double quotes.
func escapeJAAS(text string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text)
}
