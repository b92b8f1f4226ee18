package preview

import (
	"context"

	"headroom/internal/storage/files"
)

// Remove removes every file that has the name of one of an output's previews. It is for a directory of Headroom's own.
func Remove(ctx context.Context, storage *files.System, output string) error {
	return storage.Remove(ctx, append(Poster.Paths(output), Sprites.Paths(output)...)...)
}
