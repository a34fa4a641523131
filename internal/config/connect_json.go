package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*[{\]])`)

func looksLikeJSON(text string) bool { return jsonStart.MatchString(text) }

// connectJSON finds connectors' configurations: the objects that have a "connector.class". They may
// stand alone, under "config", in an array, one after another, or as Connect's REST API lists them.
type connectJSON struct {
	text    string
	decoder *json.Decoder
	offset  int // of the last line count
	line    int
	configs [][]*entry
}

func parseConnectJSON(text string) ([][]*entry, error) {
	j := connectJSON{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	j.decoder.UseNumber()
	for strings.TrimSpace(text[j.decoder.InputOffset():]) != "" {
		if _, err := j.value(0); err != nil {
			// The decoder's own message quotes the text, which may be part of a secret.
			if _, bad := errors.AsType[*json.SyntaxError](err); bad || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				rest := text[j.decoder.InputOffset():]
				err = fmt.Errorf(`it is not valid JSON at line %d (look for a missing or extra comma, quote or brace, or a backslash not written \\)`,
					lineAt(text, len(text)-len(strings.TrimLeft(rest, " \t\n"))))
			}
			return nil, err
		}
	}
	if len(j.configs) == 0 {
		return nil, errors.New("no object in it has a connector.class")
	}
	return j.configs, nil
}

func (j *connectJSON) currentLine() int {
	offset := int(j.decoder.InputOffset())
	j.line += strings.Count(j.text[j.offset:offset], "\n")
	j.offset = offset
	return j.line
}

// value reads one value, and returns its token.
func (j *connectJSON) value(depth int) (json.Token, error) {
	const maxDepth = 20
	token, err := j.decoder.Token()
	switch {
	case err != nil:
		return nil, err
	case depth > maxDepth:
		return nil, fmt.Errorf("line %d is nested over %d deep", j.currentLine(), maxDepth)
	case token == json.Delim('{'):
		err = j.object(depth)
	case token == json.Delim('['):
		for err == nil && j.decoder.More() {
			_, err = j.value(depth + 1)
		}
	default:
		return token, nil
	}
	if err == nil {
		_, err = j.decoder.Token()
	}
	return token, err
}

func (j *connectJSON) object(depth int) error {
	var entries []*entry
	var nested *entry
	configsBefore := len(j.configs)
	for j.decoder.More() {
		name, err := j.decoder.Token()
		if err != nil {
			return err
		}
		e := &entry{key: fmt.Sprint(name), written: fmt.Sprint(name), line: j.currentLine()}
		token, err := j.value(depth + 1)
		if err != nil {
			return err
		}
		if _, compound := token.(json.Delim); compound {
			nested = e
		} else if token != nil {
			e.value, e.raw = fmt.Sprint(token), fmt.Sprint(token)
			entries = append(entries, e)
		}
	}
	switch name := findEntry(entries, "name"); {
	case findEntry(entries, "connector.class") == nil:
		if name != nil && len(j.configs) == configsBefore+1 { // {"name": ..., "config": {...}}
			j.configs[configsBefore] = append([]*entry{name}, j.configs[configsBefore]...)
		}
	case nested != nil:
		return fmt.Errorf("%s is a list or an object, where Connect takes one string, with commas for a list", nested.place())
	default:
		j.configs = append(j.configs, entries)
	}
	return nil
}
