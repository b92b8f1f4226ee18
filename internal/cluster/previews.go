package cluster

import (
	"context"
	"path/filepath"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/preview"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// fetchPreviews follows a local output with its poster and its sprites. It writes over a user's file only as over an output.
func (b *Batch) fetchPreviews(ctx context.Context, from v1alpha1.URL, it *item) error {
	system := b.storage.files
	for _, name := range it.Details.Previews.Names() {
		name = filepath.Base(name) // the status is not this machine's word
		to := files.Beside(it.output, name)
		old, err := system.Head(ctx, to, preview.MostBytes)
		if err == nil && !it.overwrite && !preview.Made(old) {
			b.note(it, diag.New(diag.SettingAdjusted, "%v", files.Taken(to)))
			continue
		}
		if _, err := system.Copy(ctx, b.storage.path(string(from.Dir().Join(name))), to, files.ReadersOf(it.output, to), true); err != nil {
			return err
		}
	}
	return nil
}
