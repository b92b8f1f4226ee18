package resource

import "testing"

func TestARecipeShowsNoSecretInAnyForm(t *testing.T) {
	for given, want := range map[string]string{
		`{"video":{"logo":"https://me:pass@a.test/l.png?sig=one two"}}`:      `{"video":{"logo":"https://***@a.test/l.png?***"}}`,
		`"# mine\nsubtitleFiles:\n- https://a.test/a.srt?sig=one\n"`:         `"# mine\nsubtitleFiles:\n- https://a.test/a.srt?***\n"`,
		`{"text":"{\"logo\":\"https:\\/\\/a.test\\/l?sig=one\",\"crf\":1}"}`: `{"text":"{\"crf\":1,\"logo\":\"https://a.test/l?***\"}"}`,
		`"{\n  \"use\": \"web\"\n}"`:                                         `"{\n  \"use\": \"web\"\n}"`,
	} {
		if got := string(Recipe{[]byte(given)}.Redacted().RawMessage); got != want {
			t.Errorf("%s is shown as %s, not as %s", given, got, want)
		}
	}
}
