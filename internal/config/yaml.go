package config

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// A properties file may have colons too, but then no key stands alone with a list or deeper keys below it.
	yamlForm     = regexp.MustCompile(`(?m)^(---[ \t]*(#.*)?$|["']?apiVersion["']?[ \t]*:|[\w.-]+:[ \t]*\n([ \t]*(#.*)?\n)*([ \t]+[\w.-]+:|[ \t]*- ))`)
	resourceJSON = regexp.MustCompile(`"kind"\s*:\s*"` + strimziKind + `"`)
	yamlLine     = regexp.MustCompile(`^yaml: line (\d+)`)
	// listsClusters is what every MirrorMaker 2 file has, and no YAML at its top.
	listsClusters = regexp.MustCompile(`(?m)^[ \t]*(clusters|connector\.class)[ \t]*=|^clusters[ \t]*:[ \t]*[\w$]`)
)

// looksLikeYAML includes a resource that kubectl has printed as JSON.
func looksLikeYAML(text string) bool {
	if looksLikeJSON(text) {
		return resourceJSON.MatchString(text)
	}
	return yamlForm.MatchString(text) && (!listsClusters.MatchString(text) || strings.HasPrefix(text, "apiVersion") || strings.Contains(text, "\napiVersion"))
}

func parseYAML(text string) (documents []yamlNode, err error) {
	text = strings.ReplaceAll(text, "\u00a0", " ") // as text from a web page has it
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err = decoder.Decode(&document); err == nil {
			// This refuses repeated keys, and aliases that blow up.
			err = document.Decode(new(any))
		}
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			// The decoder's own message quotes the text, which may be part of a secret.
			where := ""
			if line := yamlLine.FindStringSubmatch(strings.Replace(err.Error(), "unmarshal errors:\n  ", "", 1)); line != nil {
				where = " near line " + line[1]
			}
			return nil, fmt.Errorf("it is not valid YAML%s (look for a tab, a wrong indent, a repeated key, or a template's {{ }})", where)
		}
		for _, root := range document.Content {
			documents = append(documents, yamlNode{root})
		}
	}
}

// yamlNode is a place in a document. The zero value is one that is absent or null, and so is all below it.
type yamlNode struct{ node *yaml.Node }

func resolved(node *yaml.Node) yamlNode {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" {
		return yamlNode{}
	}
	return yamlNode{node}
}

func (n yamlNode) exists() bool { return n.node != nil }

func (n yamlNode) isCompound() bool { return n.exists() && n.node.Kind != yaml.ScalarNode }

func (n yamlNode) line() int {
	if !n.exists() {
		return 0
	}
	return n.node.Line
}

func (n yamlNode) text() string {
	if !n.exists() {
		return ""
	}
	return n.node.Value
}

func (n yamlNode) entry(key string) *entry {
	if !n.exists() {
		return nil
	}
	return &entry{key: key, written: key, value: n.text(), raw: n.text(), line: n.line()}
}

func (n yamlNode) list() (items []yamlNode) {
	if n.exists() && n.node.Kind == yaml.SequenceNode {
		for _, item := range n.node.Content {
			items = append(items, resolved(item))
		}
	}
	return items
}

// fields gives a map's keys and values. Those that << merges in come first, so that a later one overrides.
func (n yamlNode) fields() iter.Seq2[string, yamlNode] {
	return func(yield func(string, yamlNode) bool) { n.eachField(yield) }
}

func (n yamlNode) eachField(yield func(string, yamlNode) bool) bool {
	if !n.exists() || n.node.Kind != yaml.MappingNode {
		return true
	}
	pairs := slices.Collect(slices.Chunk(n.node.Content, 2))
	for _, pair := range pairs {
		if pair[0].Tag != "!!merge" {
			continue
		}
		for _, merged := range slices.Backward(append(resolved(pair[1]).list(), resolved(pair[1]))) {
			if !merged.eachField(yield) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(pairs, func(pair []*yaml.Node) bool {
		return pair[0].Tag != "!!merge" && !yield(pair[0].Value, resolved(pair[1]))
	})
}

func (n yamlNode) get(key string) (found yamlNode) {
	for name, value := range n.fields() {
		if name == key {
			found = value
		}
	}
	return found
}
