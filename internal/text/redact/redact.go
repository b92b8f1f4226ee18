// Package redact takes the secrets out of URLs before they are shown.
package redact

import (
	"regexp"
	"strings"
)

// A path that has been cleaned has one slash after its scheme. One letter before a colon is a drive.
const scheme = `([A-Za-z][A-Za-z0-9+.-]+:/{1,2})`

var (
	// A password may hold any character, since people paste them unescaped.
	userInfo = regexp.MustCompile(scheme + `(?:[^\s/:]*:\S*|[^\s/]+)@`)
	query    = regexp.MustCompile(scheme + `([^\s?#]*)([?#])((?:[^\s]*[^\s"':;,)])?)`)
	// A key in S3 may hold a question mark or a hash, so there only the parameters of a signed URL are taken for a query.
	signed = regexp.MustCompile(`(?i)(sig|token|secret|key|credential|pass)[\w-]*=`)
	// Servers of live streams take the key as a part of the path.
	streamKey = regexp.MustCompile(`(?i)(\brtmp[est]*:/{1,2}[^\s/]+/)\S*[^\s"':;,)]`)
)

const (
	mask = "***"
	// localFile starts a path among ffmpeg's arguments.
	localFile = "file:/"
)

// URLs masks the user, the password, the query and the fragment of each URL in a text.
func URLs(text string) string {
	if !strings.Contains(text, ":/") {
		return text
	}
	text = userInfo.ReplaceAllStringFunc(text, func(url string) string {
		if start := userInfo.FindStringSubmatch(url)[1]; start != localFile {
			return start + mask + "@"
		}
		return url
	})
	text = query.ReplaceAllStringFunc(text, func(url string) string {
		part := query.FindStringSubmatch(url)
		stored := strings.EqualFold(part[1], "s3://") || part[1] == "pvc://"
		if part[1] == localFile || part[4] == "" || stored && !signed.MatchString(part[4]) {
			return url
		}
		return part[1] + part[2] + part[3] + mask
	})
	return streamKey.ReplaceAllString(text, "${1}"+mask)
}

// Name is URLs for a text that is one name, and so may hold spaces and end in anything.
func Name(name string) string {
	const space, end = "\x00", "\x01"
	masked := URLs(strings.ReplaceAll(name, " ", space) + end)
	return strings.TrimSuffix(strings.ReplaceAll(masked, space, " "), end)
}

var afterHost = regexp.MustCompile(`^(` + scheme + `[^/?#]*)[/?#].+`)

// Origin is Name for a webhook's URL, whose path is often the secret.
func Origin(url string) string { return afterHost.ReplaceAllString(Name(url), "${1}/"+mask) }
