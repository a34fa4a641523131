package kafka

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

const maxKeyFileBytes = 10 << 20

var errDamaged = errors.New("it is damaged")

// readKeyFile reads a file of keys or credentials. The setting that names it is for messages.
func readKeyFile(setting, path string) (config.Secret, error) {
	data, err := readRegularFile(path)
	if err != nil {
		return config.Secret{}, configProblem(fmt.Sprintf("%s %s cannot be read: %v", setting, config.QuotePath(path), Innermost(err)),
			"check the path, and that this user may read the file")
	}
	return config.NewSecret(string(data)), nil
}

func readRegularFile(path string) ([]byte, error) {
	// Opening a pipe could block for ever, and it could not be read again.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxKeyFileBytes+1))
	if len(data) > maxKeyFileBytes {
		return nil, errors.New("it is larger than 10 MiB")
	}
	return data, err
}

// damagedOnPanic is deferred around libraries that index past the end of a cut-off file.
func damagedOnPanic(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
}

func configProblem(cause, remedy string) error {
	return &problem.Problem{Kind: problem.Config, Cause: cause, Remedy: remedy}
}
