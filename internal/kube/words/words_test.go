package words

import "testing"

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"año 日本":             "año 日本",
		"a\x1b[2Jb":          `a\x1b[2Jb`,
		"two\nlines\r":       `two\nlines\r`,
		"\u009b31m\u202egnp": `\u009b31m\u202egnp`,
		"\x9b":               `\ufffd`,
	} {
		if got := Printable(in); got != want {
			t.Errorf("Printable(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{
		"tolerations": "tolerations", "toleration": "tolerations", "Tolreatons": "tolerations",
		"naem": "name", "nm": "", "node": "", "": "",
	} {
		if got := Nearest(word, "name", "tolerations"); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestSome(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	for few, want := range map[int]string{2: "a, b and 2 more", 3: "a, b, c, d"} {
		if got := Some(names, few); got != want {
			t.Errorf("Some(%d) = %q, want %q", few, got, want)
		}
	}
}
