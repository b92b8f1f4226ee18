package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"strings"
)

var (
	//go:embed signin/signin.html
	signInHTML string
	//go:embed signin/signin.css
	signInStyle string
	//go:embed signin/signin.js
	signInScript string
)

// SignIn is the document for a browser that asks for "/" without a session. It holds its own style and script, since the
// assets need a session too.
var SignIn = strings.NewReplacer(
	"<style></style>", "<style>"+signInStyle+"</style>",
	`<script type="module"></script>`, `<script type="module">`+signInScript+"</script>",
).Replace(signInHTML)

// SignInPolicy is the Content-Security-Policy to send with SignIn.
var SignInPolicy = "default-src 'none'; script-src " + hashSource(signInScript) + "; style-src " + hashSource(signInStyle) +
	"; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// hashSource allows one inline element. A browser hashes its text with the line ends of Unix, whatever the checkout had.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
