package encodecmd

import (
	"fmt"
	"io"

	"headroom/internal/cli/show"
	"headroom/internal/lab/profile"
)

// OwnProfiles are the user's. Without a home there are none.
func OwnProfiles(stderr io.Writer) []profile.Profile {
	dir, err := profile.Dir()
	if err != nil {
		return nil
	}
	profiles, faults := profile.Load(dir)
	for _, fault := range faults {
		fmt.Fprintln(stderr, "note: "+show.Printable(fault.Error()))
	}
	return profiles
}

func describeUse(p profile.Profile, used profile.Choice) string {
	if used.Workers == 0 {
		return fmt.Sprintf("the video is too short for the %d workers of the profile %s, so that was not used", p.Workers, p.Path)
	}
	said := show.Shape(used.Workers, used.Threads, false)
	if used.Chunk > 0 {
		said += ", chunks of " + used.Chunk.String()
	}
	return fmt.Sprintf("used the profile %s (%s); --untuned ignores it", p.Path, said)
}
