package profile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/internal/video/recipe"
)

func sample(t *testing.T) Profile {
	t.Helper()
	all, faults := Load("testdata")
	if len(all) != 1 || len(faults) > 0 || all[0].Choice != (Choice{8, 2, 20 * time.Second}) {
		t.Fatalf("got %+v, %v", all, faults)
	}
	return all[0]
}

func TestAProfileHoldsOnlyForWhatWasMeasured(t *testing.T) {
	p := sample(t)
	for name, c := range map[string]struct {
		change func(*Machine, *recipe.Video, *Work)
		want   bool
	}{
		"the same":          {func(*Machine, *recipe.Video, *Work) {}, true},
		"its preset, named": {func(_ *Machine, v *recipe.Video, _ *Work) { v.Preset = "Medium" }, true},
		"another rate":      {func(_ *Machine, v *recipe.Video, _ *Work) { v.Bitrate = 1e6 }, true},
		"a cropped film":    {func(_ *Machine, _ *recipe.Video, w *Work) { w.Height = 800 }, true},
		"720p":              {func(_ *Machine, _ *recipe.Video, w *Work) { w.Width, w.Height = 1280, 720 }, false},
		"another codec":     {func(_ *Machine, _ *recipe.Video, w *Work) { w.Codec = "hevc" }, false},
		"another preset":    {func(_ *Machine, v *recipe.Video, _ *Work) { v.Preset = "slow" }, false},
		"another encoder":   {func(_ *Machine, v *recipe.Video, _ *Work) { v.Encoder, v.Preset = "vendor", "medium" }, false},
		"a filter":          {func(_ *Machine, v *recipe.Video, _ *Work) { v.Deinterlace = true }, false},
		"another host":      {func(m *Machine, _ *recipe.Video, _ *Work) { m.Host = "encoder-2" }, false},
		"other CPUs":        {func(m *Machine, _ *recipe.Video, _ *Work) { m.CPUs = "16-31" }, false},
		"a quota":           {func(m *Machine, _ *recipe.Video, _ *Work) { m.Usable = 4 }, false},
	} {
		machine, video, work := p.Machine, recipe.Video{}, p.Work
		c.change(&machine, &video, &work)
		if _, found := Nearest([]Profile{p}, machine, NewWork(work.Codec, video, work.Width, work.Height)); found != c.want {
			t.Errorf("%s: found is %t", name, found)
		}
	}
}

func TestAShortVideoGetsLess(t *testing.T) {
	p := sample(t)
	for length, want := range map[time.Duration]Choice{time.Hour: p.Choice, 2 * time.Minute: {8, 2, 0}, time.Minute: {}, 0: {8, 2, 0}} {
		if got := p.For(length); got != want {
			t.Errorf("for %s: got %v, want %v", length, got, want)
		}
	}
}

func TestSaveReplacesAndLoadSurvives(t *testing.T) {
	p, dir := sample(t), filepath.Join(t.TempDir(), "profiles")
	for _, p.Workers = range []int{8, 4} {
		if err := p.Save(dir); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range map[string]string{"newer.json": `{"version": 2}`, "torn.json": `{"version": 1, "wor`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	all, faults := Load(dir)
	if len(all) != 1 || all[0] != p || len(faults) != 2 || !strings.Contains(faults[0].Error(), "newer Headroom") || !strings.Contains(faults[1].Error(), "damaged") {
		t.Errorf("got %+v, %v", all, faults)
	}
}

func TestAnEditedProfileIsReadAsTypedOrPassedOver(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for edit, workers := range map[string]int{
		`"workers": 010, "remark": "by hand"`: 10, `"workers": 8, "workers": 4`: 0, `"workers": 8, "Workers": 4`: 0, `"workers": 8, "chunk": 4`: 0,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "a.json"), []byte(strings.Replace(string(text), `"workers": 8`, edit, 1)), 0o644); err != nil {
			t.Fatal(err)
		}
		if all, faults := Load(dir); len(all)+len(faults) != 1 || append(all, Profile{})[0].Workers != workers {
			t.Errorf("%s: got %+v, %v", edit, all, faults)
		}
	}
}
