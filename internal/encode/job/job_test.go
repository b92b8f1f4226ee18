package job

import (
	"errors"
	"testing"

	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

func codeOf(err error) diag.Code {
	if skip := (Skip{}); errors.As(err, &skip) {
		return skip.Code
	} else if err != nil {
		return diag.Of(err).Code
	}
	return ""
}

func TestAPolicyGivesUpOnlyWhatItWasToldTo(t *testing.T) {
	damaged, dolby := media.Source{Damage: &media.Damage{}}, media.Source{}
	dolby.Video.HDR.DolbyOnly = 5
	data := loss.New(loss.Data, 2, "the telemetry")
	replace := Policy{Replace: true, KeepDamaged: true, MinSaving: 5}
	accepting := replace
	accepting.AcceptLosses = loss.Accepted{loss.Data, loss.Damage}
	for name, c := range map[string]struct {
		err  error
		want diag.Code
	}{
		"damage":                  {Policy{}.Admit(damaged), diag.SourceDamaged},
		"damage, kept":            {Policy{KeepDamaged: true}.Admit(damaged), ""},
		"damage, replaced":        {replace.Admit(damaged), diag.SourceDamaged},
		"damage, accepted":        {accepting.Admit(damaged), ""},
		"wrong colours":           {Policy{}.Admit(dolby), diag.SourceUnsupported},
		"wrong colours, forced":   {Policy{Force: true}.Admit(dolby), ""},
		"a loss in a copy":        {Policy{}.CheckLosses(data), ""},
		"a loss for good":         {replace.CheckLosses(data), diag.WouldLose},
		"an accepted loss":        {accepting.CheckLosses(data), ""},
		"a loss of another kind":  {accepting.CheckLosses(data, loss.New(loss.HDR, 0, "HDR")), diag.WouldLose},
		"a saving that suffices":  {replace.CheckSaving(100, 95), ""},
		"a saving that does not":  {replace.CheckSaving(100, 96), diag.SmallSaving},
		"a copy that is no gain ": {Policy{MinSaving: 5}.CheckSaving(100, 200), ""},
	} {
		if got := codeOf(c.err); got != c.want {
			t.Errorf("%s: %v (%s), want %q", name, c.err, got, c.want)
		}
	}
}

func TestReplacingChecksFullyAndTakesNoOlderCodec(t *testing.T) {
	spec, err := Spec{Policy: Policy{Replace: true}}.Normalized()
	mkv, _ := recipe.FindContainer("mkv")
	c, _ := spec.Codec(mkv, media.Video{Codec: "av1"})
	if usual, _ := (Spec{}).Codec(mkv, media.Video{Codec: "av1"}); err != nil || !spec.FullCheck || c != codec.AV1 || usual != codec.H264 {
		t.Errorf("%v: the check is full: %t; AV1 is replaced by %s, and copied as %s", err, spec.FullCheck, c.Name, usual.Name)
	}
	if _, err := (Spec{Resources: Resources{Threads: -1}}).Normalized(); codeOf(err) != diag.InvalidRequest {
		t.Errorf("fewer threads than none give %v", err)
	}
	if _, err := (Spec{Recipe: recipe.Recipe{Video: recipe.Video{Encoder: "own"}}}).Normalized(); codeOf(err) != diag.InvalidRecipe {
		t.Errorf("an encoder with no definition gives %v", err)
	}
}
