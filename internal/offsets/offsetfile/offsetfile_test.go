package offsetfile

import (
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const rows = "orders,0,15\npay.eu,12,9007199254740993\n"
	const spark = `{"orders":{"0":15,"1":-2},"pay.eu":{"12":9007199254740993}}` + "\n"
	for text, want := range map[string]string{
		rows: rows,
		"\n# saved by hand; do not edit\n orders , 0 , 15\n\n\"pay.eu\",\"12\",9007199254740993": rows,
		"Topic,Partition,Offset\r\norders,0,15,\r\n,,,\r\npay.eu,12,9007199254740993,\r\n":       rows,
		"orders,0,15\rpay.eu,12,9007199254740993\r":                                              rows,
		"orders;0;15\n":   "orders;0;15\n",
		"orders\t0\t15\n": "orders\t0\t15\n",
		spark:             spark,
		"\n{\n  \"pay.eu\": {\"12\": 9007199254740993},\n  \"orders\": {\"1\": -2, \"0\": \"15\"}\n}\n": spark,
	} {
		if file, err := Parse(text); err != nil || file.String() != want {
			t.Errorf("%q gives %q and %v, want %q", text, file.String(), err, want)
		}
	}
}

func TestABadFileNamesItsFaultAndQuotesNoText(t *testing.T) {
	for text, want := range map[string]string{
		"\n\t\n":                          "no offsets",
		"orders,0,15\norders,1":           "line 2 has 2 fields",
		"orders,0,1,500":                  "line 1 has 4 fields",
		"orders,0,1.5E+10":                "plain digits",
		"orders,0,-1":                     "from 0 up",
		"orders,-1,5":                     "the partition",
		"password=hunter2,0,1":            "no name that Kafka allows",
		`{"orders":{"0":15,"0":16}}`:      "partition 0 of orders is there twice",
		`{"orders":{"0":-3}}`:             "from -2 up",
		`{"orders":null}`:                 "null",
		`{"orders":["hunter2"]}`:          "not of the form",
		`{"orders":{"0":15}`:              "broken at byte",
		"v1\n{}\n{\"orders\":{\"0\":15}}": "Spark's offset log",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
