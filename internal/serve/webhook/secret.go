package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"strings"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// leastSecret is the standard's 24 bytes, in base64.
const leastSecret = 32

func loadSecret(path string) (*standard.Webhook, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		text = []byte("whsec_" + base64.StdEncoding.EncodeToString(key) + "\n")
		if err = os.WriteFile(files.Draft(path), text, 0o600); err == nil {
			err = cmp.Or(files.Flush(files.Draft(path)), files.Publish(files.Draft(path), path, false))
		}
	}
	if err != nil {
		return nil, diag.Errorf(diag.DataUnusable, "cannot keep the secret of webhooks (%w); give `data` a directory of this user's", err)
	}
	secret := strings.TrimPrefix(strings.TrimSpace(string(text)), "whsec_")
	signer, err := standard.NewWebhook(secret)
	if err != nil || len(secret) < leastSecret {
		return nil, diag.Errorf(diag.DataUnusable, "%s does not hold whsec_ and 24 or more bytes in base64; remove it to have a new secret made", path)
	}
	return signer, nil
}
