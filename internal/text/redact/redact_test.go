package redact

import "testing"

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		`Get "https://h/a.mp4?X-Amz-Signature=s&b=1": refused`: `Get "https://h/a.mp4?***": refused`,
		"http://h:8080/a#token: no such file":                  "http://h:8080/a#***: no such file",
		"open https:/me:s@h/a?s":                               "open https:/***@h/a?***",
		"ftp://token@h/a":                                      "ftp://***@h/a",
		"s3://KEY:s/s+s@bucket/a":                              "s3://***@bucket/a",
		"s3://bucket/a?X-Amz-Signature=s":                      "s3://bucket/a?***",
		"rtmp://h/live/key, and more":                          "rtmp://h/***, and more",
		"s3://bucket/watch?v=1.mp4":                            "",
		"s3://bucket/logo@2x #1.mp4":                           "",
		`C:/films/why?.mp4`:                                    "",
		"file:/a@b/why?.mp4":                                   "",
		"is it https://h/a?":                                   "",
	} {
		if want == "" {
			want = text
		}
		if got := URLs(text); got != want || URLs(got) != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
	if got := Name("https://h/a b?s s;"); got != "https://h/a b?***" {
		t.Errorf("got %s", got)
	}
}
