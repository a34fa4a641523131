package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// provider looks up what a reference names. A value that it does not have is no error.
type provider func(path, name string) (value string, found bool, err error)

var reference = regexp.MustCompile(`\$\{([^}]*?):(?:([^}]*?):)?([^}]*?)\}`)

// resolveProviders fills in every ${provider:[path:]name}. What is filled in is not searched again.
func (r *reader) resolveProviders(opts Options) {
	providers := r.providers(opts)
	added := 0
	for _, e := range r.entries {
		if !strings.Contains(e.value, "${") {
			continue
		}
		unresolved := strings.Contains(reference.ReplaceAllString(e.value, ""), "${") && !strings.HasSuffix(e.key, ".replacement")
		e.value = reference.ReplaceAllStringFunc(e.value, func(text string) string {
			parts := reference.FindStringSubmatch(text)
			look := providers[parts[1]]
			if look == nil || r.err != nil {
				unresolved = true
				return text
			}
			value, found, err := look(parts[2], parts[3])
			r.provided.notePath(parts[2])
			if added += len(value); added > maxFileBytes {
				err = errors.New("the providers' values are over the limit of 10 MB in all")
			}
			if err != nil {
				r.fail(fmt.Sprintf("%s: provider %s: %v", e.place(), parts[1], err), "see Providers in docs/configuration.md")
			}
			if !found {
				unresolved = true
				return text
			}
			return value
		})
		if unresolved {
			r.provided.unresolved++
			r.warn(Suspicious, e, "has a ${...} that stays as it is: it needs the form ${provider:name}, a provider in config.providers, and a value there")
		}
	}
}

func (r *reader) providers(opts Options) map[string]provider {
	classes := map[string]string{}
	if r.connect != nil {
		// A connector's providers are declared in its worker's file, most often under these names.
		classes = map[string]string{
			"file": fileProvider, "dir": directoryProvider, "directory": directoryProvider, "env": envProvider,
			"strimzifile": fileProvider, "strimzidir": directoryProvider, "strimzienv": envProvider, secretProvider: kubernetesSecrets,
		}
	}
	if list := r.pick("config.providers"); list != nil {
		for _, name := range splitList(list.value) {
			if class := r.pick("config.providers." + name + ".class"); class != nil {
				classes[name] = trim(class.value)
			}
		}
	}
	providers := map[string]provider{}
	if r.connect != nil {
		providers[jaasSecretProvider] = forJAAS(r.mounted(opts))
	}
	for name, class := range classes {
		param := func(option string) *entry { return cmp.Or(r.pick("config.providers."+name+".param."+option), &entry{}) }
		switch class[strings.LastIndexByte(class, '.')+1:] {
		case fileProvider:
			providers[name] = within(splitList(param("allowed.paths").value), propertiesFiles())
		case directoryProvider:
			providers[name] = within(splitList(param("allowed.paths").value), directoryFile)
		case envProvider:
			providers[name] = r.environment(opts, param("allowlist.pattern"))
		case kubernetesSecrets, kubernetesConfigMaps:
			providers[name] = r.mounted(opts)
		default:
			providers[name] = func(_, _ string) (string, bool, error) {
				return "", false, fmt.Errorf("kferry cannot run config.providers.%s.class, %s", name, Quote(class))
			}
		}
	}
	return providers
}

const (
	fileProvider      = "FileConfigProvider"
	directoryProvider = "DirectoryConfigProvider"
	envProvider       = "EnvVarConfigProvider"
)

// within hides from a provider every path that is outside the allowed directories, if there are any.
func within(allowed []string, look provider) provider {
	return func(path, name string) (string, bool, error) {
		inside := func(dir string) bool {
			relative, err := filepath.Rel(dir, path)
			return err == nil && filepath.IsLocal(relative)
		}
		if path == "" || len(allowed) > 0 && !slices.ContainsFunc(allowed, inside) {
			return "", false, nil
		}
		return look(path, name)
	}
}

func propertiesFiles() provider {
	files := map[string]map[string]string{}
	return func(path, name string) (string, bool, error) {
		if files[path] == nil {
			entries, err := readProperties(path)
			if err != nil {
				return "", false, fmt.Errorf("cannot read %s: %w", QuotePath(path), err)
			}
			files[path] = map[string]string{}
			for _, e := range entries {
				files[path][e.key] = e.value
			}
		}
		value, found := files[path][name]
		return value, found, nil
	}
}

func directoryFile(dir, name string) (string, bool, error) {
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if name != filepath.Base(name) || errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", false, nil
	}
	data, _, err := readLimited(path)
	if err != nil {
		return "", false, fmt.Errorf("cannot read %s: %w", QuotePath(path), err)
	}
	return string(data), true, nil
}

func (r *reader) environment(opts Options, allowlist *entry) provider {
	allowed, err := NewFilter([]string{cmp.Or(allowlist.value, ".*")}, nil)
	if err != nil {
		r.refuse(allowlist, "is not a valid pattern", patternRemedy)
	}
	return func(path, name string) (string, bool, error) {
		if path != "" {
			return "", false, errors.New("an environment variable has no path or default: write ${provider:NAME}")
		}
		if !allowed.Passes(name) {
			return "", false, nil
		}
		value, found := opts.lookupEnv(name)
		return value, found, nil
	}
}
