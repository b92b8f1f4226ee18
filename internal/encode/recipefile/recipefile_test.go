package recipefile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/job"
	"headroom/internal/video/recipe"
)

func noFlags(r recipe.Recipe) (recipe.Recipe, error) { return r, nil }

func describe(products []job.Product) string {
	var all []string
	for _, p := range products {
		text, _ := json.Marshal(v1alpha1.NewRecipe(p.Recipe))
		all = append(all, fmt.Sprintf("%s.%s %s", p.Name, p.Container, strings.ReplaceAll(string(text), `"`, "")))
	}
	return filepath.ToSlash(strings.Join(all, " + "))
}

func TestSettingsLieInLayers(t *testing.T) {
	const text = `
video: {codec: hevc, crf: 24, height: 1080, toneMap: true, deinterlace: true}
outputs:
  - {name: "web/{name}.MP4"}
  - {name: "{name}-small", container: mkv, video: {height: 360, bitrate: 500k, logo: logo.png}}
rules:
  - match: {hdr: true}
    video: {height: 2160, toneMap: false, detelecine: true}
  - {match: {codec: H.265}, copy: true, audio: {codec: aac}}
  - MATCH: {Path: a}
    video: {codec: av1}
    outputs: [{container: webm}]
`
	r, err := Parse([]byte(text), "recipes", func(r recipe.Recipe) (recipe.Recipe, error) {
		r.Video.Effort, r.Audio.Channels = 2, 1
		return r, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	const mono = ",audio:{channels:1}}"
	for i, want := range []string{
		"web/{name}.mp4 {video:{codec:hevc,effort:2,crf:24,height:2160,detelecine:true}" + mono +
			" + {name}-small.mkv {video:{codec:hevc,effort:2,bitrate:500000,height:360,detelecine:true,logo:recipes/logo.png}" + mono,
		". {video:{codec:copy},audio:{codec:aac,channels:1}}",
		".webm {video:{codec:av1,effort:2,height:1080,deinterlace:true,toneMap:true}" + mono,
	} {
		if got := describe(r.Rules[i].Products); got != want {
			t.Errorf("rule %d:\n got %s\nwant %s", i+1, got, want)
		}
	}
	if got, want := describe(r.Products[:1]), "web/{name}.mp4 {video:{codec:hevc,effort:2,crf:24,height:1080,deinterlace:true,toneMap:true}"+mono; got != want {
		t.Errorf("with no rule:\n got %s\nwant %s", got, want)
	}
}

func TestEachReadyRecipeHoldsAloneAndInARule(t *testing.T) {
	files, _ := readyFiles.ReadDir("ready")
	if len(files) != len(AllReady()) {
		t.Errorf("there are %d files for %d names", len(files), len(AllReady()))
	}
	for _, ready := range AllReady() {
		alone, err := Read(ready.Name, noFlags)
		if err != nil {
			t.Fatal(err)
		}
		used, err := Parse([]byte("rules: [{use: "+ready.Name+"}]"), ".", noFlags)
		if err != nil || describe(used.Rules[0].Products) != describe(alone.Products) || alone.Products[0].Container == "" {
			t.Errorf("%s is %s, and in a rule %+v (%v)", ready.Name, describe(alone.Products), used, err)
		}
	}
}

func TestAFaultIsToldWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"- match:\n    height: {min: 1080, max: 720}":                        "line 2: the rule in line 2 can never match, because no height is at least 1080 and at most 720",
		"- match: {height: {over: 720, under: 721}}":                         "no height is over 720 and under 721",
		"- match: {bitsPerPixel: {under: 0}}":                                "no number of bits per pixel is under 0",
		"- name: a\n  match:\n    codec: [h264,\n      hvec]":                `line 5: there is no video codec "hvec"; did you mean "hevc"?`,
		"- match: {path: '[a'}":                                              "line 2: [a is not a pattern",
		"- match:\n    path: *.avi":                                          "quote a pattern that starts with a star",
		"- match: {languages: english}":                                      `line 2: "english" is no language`,
		"- match: {heightt: 1}":                                              `line 2: unknown key "heightt"; did you mean "height"?`,
		"- match: {age: 7d}":                                                 "line 2: age takes bounds, as in {over: 7d}",
		"- match: {age: {over: 7}}":                                          `line 2: "7" is not an age`,
		"- match: {height: '>720'}":                                          "line 2: height takes bounds",
		"- match:\n    codec:\n  skip: true":                                 "line 3: codec has no value",
		"- match: {path: []}":                                                "line 2: path has no value",
		"- match:\n  skip: true":                                             "line 2: match takes keys and values",
		"- match: {hdr: maybe}":                                              "line 2: true or false belongs here, not maybe",
		"-\n- skip: true":                                                    "line 2: the rule is empty",
		"- {name: all, copy: true}\n- match: {hdr: true}":                    `line 3: the rule in line 3 can never match, because all its files go to the rule "all";`,
		"- match: {hdr: true}\n- match: {path: a}\n- match: {hdr: no}\n- {}": "line 5: the rule in line 5 can never match, because all its files go to the rule in line 2 or the rule in line 4;",
		"- {skip: true, use: web}":                                           "line 2: a rule that skips makes nothing",
		"- {copy: true, video: {codec: av1}}":                                "line 2: copy leaves the video as it is",
		"- {use: wbe}":                                                       `line 2: there is no ready recipe "wbe"; did you mean "web"?`,
		"- {container: avi}":                                                 `line 2: cannot write ".avi" files`,
		"- {video: {codec: h264, crf: 99}}":                                  "line 2: `recipe.video.crf` 99 is off the scale",
		"- {video: {bitrate: fast}}":                                         `line 2: "fast" is not a bitrate`,
		"- outputs: [{name: ../a.mp4}]":                                      "line 2: ../a.mp4 is no file below the output directory",
		"- outputs: [{name: '{stem}.mp4'}]":                                  "only {name} may stand in braces",
		"- outputs: [{name: '{name}.avi'}]":                                  `cannot write ".avi" files`,
		"- outputs: [{name: a.mp4, container: mkv}]":                         "disagrees with the container",
		"- outputs: [{container: mp4, streaming: {segment: 2s}}]":            "make a stream, and .mp4 is one file",
	} {
		if _, err := Parse([]byte("rules:\n"+text), ".", noFlags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestRulesTimesOutputsAreBounded(t *testing.T) {
	parse := func(settings string, outputs, rules int) error {
		text := settings + "\noutputs:\n" + strings.Repeat("- video: {crf: 20}\n", outputs) + "rules:\n"
		for i := range rules {
			text += fmt.Sprintf("- match: {path: a%d}\n", i)
		}
		_, err := Parse([]byte(text), ".", func(r recipe.Recipe) (recipe.Recipe, error) { return r, nil })
		return err
	}
	if err := parse("use: web", 5, 500); err != nil {
		t.Error(err)
	}
	if err := parse("video: {logo: "+strings.Repeat("a", 50_000)+"}", 20, 20); err == nil || !strings.Contains(err.Error(), "too many settings") {
		t.Errorf("400 long recipes give %v", err)
	}
}
