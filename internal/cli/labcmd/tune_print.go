package labcmd

import (
	"fmt"
	"io"
	"time"

	"headroom/internal/cli/show"
	"headroom/internal/lab/experiment/tune"
	"headroom/internal/lab/profile"
	"headroom/internal/text/diag"
)

// profileDocument is a profile for scripts, which rely on its fields; see docs/reference/compatibility.md.
// The stored one has a format and a version of its own.
type profileDocument struct {
	// Path is empty where the profile was not stored.
	Path     string          `json:"path"`
	Measured time.Time       `json:"measured"`
	Machine  profile.Machine `json:"machine"`
	Work     profile.Work    `json:"work"`
	choiceDocument
	FPS float64 `json:"fps"`
}

type choiceDocument struct {
	Workers int `json:"workers"`
	Threads int `json:"threads"`
	// Chunk is 0 where the planner sizes them.
	Chunk float64 `json:"chunk_seconds"`
}

func newProfileDocument(p profile.Profile) profileDocument {
	return profileDocument{p.Path, p.Measured, p.Machine, p.Work, newChoiceDocument(p.Choice), p.FPS}
}

func newChoiceDocument(c profile.Choice) choiceDocument {
	return choiceDocument{c.Workers, c.Threads, c.Chunk.Seconds()}
}

// tuneDocument is the JSON document of tune.
type tuneDocument struct {
	profileDocument
	Seconds      float64     `json:"seconds"`
	SampleFrames int         `json:"sample_frames"`
	Trials       []tuneTrial `json:"trials"`
	Notes        []string    `json:"notes"`
	// Notices are the same notes, each with its code.
	Notices []diag.Notice `json:"notices"`
}

type tuneTrial struct {
	choiceDocument
	Usual bool    `json:"usual"`
	FPS   float64 `json:"fps"`
	Bytes int64   `json:"bytes"`
	// Seconds has a value for each round that it was in, and UsualSeconds the usual choice's in those rounds.
	Seconds      []float64 `json:"seconds"`
	UsualSeconds []float64 `json:"usual_seconds"`
	Flaw         string    `json:"flaw,omitempty"`
}

type profileList struct {
	Profiles []storedProfile `json:"profiles"`
}

type storedProfile struct {
	profileDocument
	// Applies says that it was measured on this machine and these CPUs.
	Applies bool `json:"applies"`
}

func newTuneDocument(o tune.Outcome, took time.Duration) tuneDocument {
	d := tuneDocument{profileDocument: newProfileDocument(o.Profile), Seconds: took.Seconds(), SampleFrames: o.Frames}
	d.Notes, d.Notices = diag.Messages(o.Notes), show.List(o.Notes)
	for _, e := range o.Entries {
		d.Trials = append(d.Trials, tuneTrial{newChoiceDocument(e.Choice), e.Choice == o.Usual, o.FPS(e), e.Bytes, show.List(e.Seconds), show.List(e.Usual), e.Flaw})
	}
	return d
}

func chunkText(seconds float64) string {
	if seconds == 0 {
		return "planned"
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
}

func printOutcome(w io.Writer, o tune.Outcome) {
	p := o.Profile
	chosen := show.Shape(p.Workers, p.Threads, false) + ", with chunks that the planner sizes"
	if p.Chunk > 0 {
		chosen = show.Shape(p.Workers, p.Threads, false) + ", with chunks of " + p.Chunk.String()
	}
	verdict := "That is the usual choice: nothing was shown to be faster."
	rows := show.Figures(1, 5, "Workers", "Threads", "Chunk", "Rounds", "fps", "Against the usual (95% interval)")
	for _, e := range o.Entries {
		against := show.Change(e.Speed())
		switch {
		case e.Choice == o.Usual:
			against = "the usual"
		case e.Flaw != "":
			against += ", but " + e.Flaw
		case e.Choice == p.Choice:
			verdict = fmt.Sprintf("That was %.0f%% faster than the usual choice.", 100*(e.Speed().Estimate-1))
		}
		rows.Add(e.Workers, e.Threads, chunkText(e.Chunk.Seconds()), len(e.Seconds), show.Rate(o.FPS(e)), against)
	}
	show.Paragraph(w, "", fmt.Sprintf("For %s: %s. %s", p.Work, chosen, verdict))
	fmt.Fprintf(w, "\n%s\n\n", rows.Render())
	show.Notes(w, diag.Messages(o.Notes))
	if p.Path != "" {
		fmt.Fprintf(w, "Stored as %s\n", show.Printable(p.Path))
	}
}

func printProfiles(w io.Writer, dir string, all []storedProfile) {
	if len(all) == 0 {
		fmt.Fprintf(w, "No such profile is in %s. 'headroom tune' makes one.\n", show.Printable(dir))
		return
	}
	rows := show.Figures(2, 5, "Work", "Workers", "Threads", "Chunk", "fps", "Measured", "On")
	for _, p := range all {
		on := fmt.Sprintf("%s, CPUs %s", p.Machine.Host, p.Machine.CPUs)
		if !p.Applies {
			on += " (not used here)"
		}
		rows.Add(p.Work.String(), p.Workers, p.Threads, chunkText(p.Chunk), show.Rate(p.FPS), p.Measured.Format(time.DateOnly), on)
	}
	fmt.Fprintf(w, "%s\n\nThey are in %s\n", rows.Render(), show.Printable(dir))
}
