// Package offsetfile reads and writes the files in which jobs keep their own offsets: rows of topic, partition
// and offset, as kafka-consumer-groups takes them, and the JSON of Spark's startingOffsets. It is pure.
package offsetfile

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Position is the next offset to read in a partition.
type Position struct {
	Topic     string
	Partition int32
	Offset    int64 // in Spark's form, -1 is the log's end and -2 its start
}

// File is some positions, in the order written, and their form.
type File struct {
	Positions []Position
	isJSON    bool
	separator rune
}

// Parse tells the form by the first character. An error names the place and what is wrong there.
func Parse(text string) (file File, err error) {
	switch trimmed := strings.TrimSpace(text); {
	case strings.HasPrefix(trimmed, "{"):
		file.isJSON = true
		file.Positions, err = parseJSON(trimmed)
	case sparkLog.MatchString(trimmed):
		return file, errors.New("it is a whole entry of Spark's offset log; give only its line with the Kafka offsets")
	default:
		file.separator = separatorOf(trimmed)
		file.Positions, err = parseRows(text, file.separator)
	}
	if err == nil && len(file.Positions) == 0 {
		err = errors.New("it has no offsets")
	}
	return file, err
}

var (
	sparkLog  = regexp.MustCompile(`^v\d+\s+\{`)
	topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)
)

// separatorOf allows for spreadsheets. No topic's name has any of these characters.
func separatorOf(text string) rune {
	for line := range strings.Lines(text) {
		if at := strings.IndexAny(line, ",;\t"); at >= 0 && !strings.HasPrefix(line, "#") {
			return rune(line[at])
		}
	}
	return ','
}

func parseRows(text string, separator rune) (positions []Position, err error) {
	reader := csv.NewReader(strings.NewReader(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")))
	reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, '#', -1, separator != '\t'
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return positions, nil
		} else if err != nil {
			return nil, err
		}
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
		}
		for len(fields) > 0 && fields[len(fields)-1] == "" {
			fields = fields[:len(fields)-1]
		}
		if len(fields) == 0 || len(positions) == 0 && strings.EqualFold(strings.Join(fields, ","), "topic,partition,offset") {
			continue
		}
		line, _ := reader.FieldPos(0)
		if len(fields) != 3 {
			return nil, fmt.Errorf("line %d has %d fields, where topic, partition and offset belong", line, len(fields))
		}
		position, err := positionOf(fields[0], fields[1], fields[2], 0)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		positions = append(positions, position)
	}
}

// positionOf never quotes what is no number and no name: the file may be the wrong one, and hold a secret.
func positionOf(topic, partition, offset string, least int64) (Position, error) {
	index, indexErr := strconv.ParseUint(partition, 10, 31)
	at, offsetErr := strconv.ParseInt(offset, 10, 64)
	switch {
	case !topicName.MatchString(topic):
		return Position{}, errors.New("the topic is no name that Kafka allows")
	case indexErr != nil:
		return Position{}, errors.New("the partition is not a whole number from 0 up")
	case offsetErr != nil || at < least:
		return Position{}, fmt.Errorf("the offset is not a whole number from %d up, in plain digits", least)
	}
	return Position{topic, int32(index), at}, nil
}

// parseJSON goes token by token, since a map would drop one of two offsets for a partition without a word.
func parseJSON(text string) (positions []Position, err error) {
	var shape map[string]map[string]json.Number
	if err := json.Unmarshal([]byte(text), &shape); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("its JSON is broken at byte %d", syntax.Offset)
		}
		return nil, errors.New(`its JSON is not of the form {"topic":{"0":15}}`)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	next := func() string {
		token, _ := decoder.Token() // the text has been checked
		return fmt.Sprint(token)
	}
	seen := map[Position]bool{}
	for next(); decoder.More(); next() {
		topic := next()
		if next() != "{" {
			return nil, errors.New("a topic has null in place of its partitions")
		}
		for decoder.More() {
			position, err := positionOf(topic, next(), next(), -2)
			partition := Position{Topic: topic, Partition: position.Partition}
			if err == nil && seen[partition] {
				err = fmt.Errorf("partition %d of %s is there twice", position.Partition, topic)
			}
			if err != nil {
				return nil, fmt.Errorf("entry %d: %w", len(positions)+1, err)
			}
			positions, seen[partition] = append(positions, position), true
		}
	}
	return positions, nil
}

// String returns the positions in the file's form. The zero File's is rows with commas.
func (f File) String() string {
	if f.isJSON {
		topics := map[string]map[int32]int64{}
		for _, p := range f.Positions {
			if topics[p.Topic] == nil {
				topics[p.Topic] = map[int32]int64{}
			}
			topics[p.Topic][p.Partition] = p.Offset
		}
		text, _ := json.Marshal(topics) // no value can fail
		return string(text) + "\n"
	}
	var rows strings.Builder
	for _, p := range f.Positions {
		fmt.Fprintf(&rows, "%s%c%d%[2]c%[4]d\n", p.Topic, cmp.Or(f.separator, ','), p.Partition, p.Offset) // a topic's name needs no quotes
	}
	return rows.String()
}
