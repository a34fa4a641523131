package config

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func revealOptions(login JAAS) map[string]string {
	options := map[string]string{}
	for name := range login.Options {
		options[name] = login.Option(name)
	}
	return options
}

func TestJAASOptions(t *testing.T) {
	for text, want := range map[string]map[string]string{
		`a.B required;`: {},
		`a.B Optional u = "night shift; #1" p='say "x"' ;`: {"u": "night shift; #1", "p": `say "x"`},
		`a.B required p="x\" u=\"decoy" u="CORP\\me";`:     {"p": `x" u="decoy`, "u": `CORP\me`},
		`a.B required u=svc-1_$ useKeyTab=true;`:           {"u": "svc-1_$", "useKeyTab": "true"},
		`a.B required p="\t\101\0011\477\q" e="";`:         {"p": "\tA\x011'7q", "e": ""},
		"a.B /* why */ required // so\n u=\"é//\" ;":       {"u": "é//"},
		`a.B required u=first u=last;`:                     {"u": "last"},
	} {
		login, err := parseJAAS(text)
		if got := revealOptions(login); err != nil || login.Module != "a.B" || !maps.Equal(got, want) {
			t.Errorf("%s: got %s %q, %v; want %q", text, login.Module, got, err, want)
		}
	}
}

func TestBadJAASIsRefusedWithoutBeingQuoted(t *testing.T) {
	for text, want := range map[string]string{
		`a.B required p="hunter2"`:             "semicolon",
		`a.B required p="hunter2;`:             "closing quote",
		`a.B required p="hunter2\`:             "closing quote",
		`a.B required p=my hunter2;`:           "expected =",
		`a.B hunter2;`:                         `"required"`,
		`a.B required p=;`:                     "value",
		`"a.B required p=hunter2;"`:            "class",
		`a.B required; c.D required p=hunter2`: "nothing after",
	} {
		_, err := parseJAAS(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestJAASFileGivesTheKafkaClientSection(t *testing.T) {
	const others = "// ZooKeeper\nClient {\n a.B required username=zk;\n c.D optional;\n};\n"
	login, err := ParseJAASFile(others + "KafkaClient {\r\n\te.F required\r\n\tusername=\"kafka\";\r\n};")
	if err != nil || login.Module != "e.F" || login.Option("username") != "kafka" {
		t.Errorf("got %v, %v", login, err)
	}
	if _, err := ParseJAASFile(others); err == nil || !strings.Contains(err.Error(), "no KafkaClient") {
		t.Errorf("without the section: %v", err)
	}
}

// Whatever is accepted must read back the same once it is written out with full quoting.
func FuzzJAAS(f *testing.F) {
	f.Add(`a.B required u="x\"\101" p='y' k=v; // end`)
	f.Add("A { b required; }; KafkaClient { /* c */ d optional e=f; };")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (JAAS, error){parseJAAS, ParseJAASFile} {
			login, err := parse(text)
			if err != nil {
				continue
			}
			written := login.Module + " required"
			for name, value := range revealOptions(login) {
				written += fmt.Sprintf(` "%s"="%s"`, quote(name), quote(value))
			}
			again, err := parseJAAS(written + ";")
			if err != nil || again.Module != login.Module || !maps.Equal(again.Options, login.Options) {
				t.Fatalf("%q came back from %q as %q, %v", revealOptions(login), written, revealOptions(again), err)
			}
		}
	})
}
