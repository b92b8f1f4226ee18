package confine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"headroom/internal/encode/job"
	"headroom/internal/encode/recipefile"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/test/testenv"
)

func TestWhatIsPlainlyWrongIsRefusedAtOnce(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	s := newSite(t, "media.test", "s3://films")
	s.write("root/notes.txt", "video: "+token)
	s.write("root/latin.yaml", "video: {logo: caf\xe9.png}")
	s.write("root/huge.yaml", strings.Repeat("#", MostRecipeBytes+1))
	s.link("root/notes.yaml", "notes.txt")
	s.link("root/token.yaml", "state/token")
	for fields, want := range map[string]string{
		`"source": ""`:                       "invalid-request source",
		`"source": "absent.mp4"`:             "source-not-found source",
		`"source": "a\u0000.mp4"`:            "invalid-request source",
		`"source": "../root-outside/absent"`: "outside-roots source",
		`"source": "https://other.test/a"`:   "host-not-allowed source",
		`"source": "rtmp://media.test/a"`:    "invalid-request source",

		`"output": ""`:                     "invalid-request output",
		`"output": "b.avi"`:                "invalid-request output",
		`"output": "a.mp4"`:                "output-conflict output",
		`"source": ".", "output": "./"`:    "invalid-request output",
		`"output": "state/"`:               "outside-roots output",
		`"output": "s3://other/a.mp4"`:     "host-not-allowed output",
		`"output": "https://media.test/a"`: "invalid-request output",

		`"webhook": "media.test/hook"`:    "invalid-request webhook",
		`"webhook": "s3://films/a"`:       "invalid-request webhook",
		`"webhook": "http://other.test/"`: "host-not-allowed webhook",

		`"priority": "now"`: "invalid-request priority", `"verify": "some"`: "invalid-request verify", `"container": "avi"`: "invalid-request container",
		`"minSaving": 10`: "invalid-request minSaving", `"replace": true, "minSaving": 0.2`: "invalid-request minSaving",
		`"acceptLosses": ["all"]`: "invalid-request acceptLosses", `"replace": true, "acceptLosses": ["x"]`: "invalid-request acceptLosses",
		`"replace": true, "source": "s3://films/a.mp4"`: "invalid-request replace",

		`"recipe": "wbe"`: "invalid-recipe recipe", `"recipe": 3`: "invalid-recipe recipe", `"recipe": {"vidoe": {}}`: "invalid-recipe recipe",
		`"recipe": {"video": {"crf": 99}}`:                           "invalid-recipe recipe.video.crf",
		`"recipe": {"video": {"codec": "h264"}}, "output": "b.webm"`: "invalid-recipe recipe.video.codec",
		`"recipe": "absent.yaml"`:                                    "invalid-recipe recipe", `"recipe": "notes.yaml"`: "invalid-recipe recipe", `"recipe": "latin.yaml"`: "invalid-recipe recipe",
		`"recipe": "notes.txt"`: "invalid-recipe recipe", `"recipe": "use: web` + strings.Repeat(" ", MostRecipeBytes) + `"`: "limit-exceeded recipe",
		`"recipe": "huge.yaml"`: "limit-exceeded recipe", `"recipe": "token.yaml"`: "outside-roots recipe", `"recipe": "../root-outside/a.yaml"`: "outside-roots recipe",
		`"recipe": {"use": "../root-outside/a"}`:                      "invalid-recipe recipe",
		`"recipe": {"outputs": [{"name": "../{name}.mp4"}]}`:          "invalid-recipe recipe",
		`"recipe": {"video": {"logo": "absent.png"}}`:                 "invalid-recipe recipe",
		`"recipe": {"video": {"logo": "../root-outside/a.png"}}`:      "outside-roots recipe.video.logo",
		`"recipe": {"video": {"logo": "https://other.test/a.png"}}`:   "host-not-allowed recipe.video.logo",
		`"recipe": {"video": {"burnSubtitles": "state/a.srt"}}`:       "outside-roots recipe.video.burnSubtitles",
		`"recipe": {"subtitleFiles": ["auto", "state/token"]}`:        "outside-roots recipe.subtitleFiles",
		`"recipe": {"file": "/a.yaml", "text": "video: {logo: a}"}`:   "outside-roots recipe.video.logo",
		`"recipe": {"video": {"filter": "drawtext=textfile=token"}}`:  "outside-roots recipe.video.filter",
		`"recipe": {"video": {"codec": "x265", "params": "csv=out"}}`: "outside-roots recipe.video.params",
		`"recipe": {"video": {"encoder": "own.yaml"}}`:                "outside-roots recipe.video.encoder",
		`"recipe": {"video": {"encoder": "../own"}}`:                  "outside-roots recipe.video.encoder",
		`"recipe": {"video": {"encoder": "undefined"}}`:               "invalid-recipe recipe.video.encoder",

		`"recipe": "streaming: {ladder: [` + strings.Repeat("{height: 72},", mostRungs+1) + `]}"`: "limit-exceeded recipe.streaming.ladder",

		`"recipe": {"rules": [{"match": {"codec": "vp9"}, "outputs": [{"video": {"filter": "lut3d=a"}}]}]}`: "outside-roots recipe.video.filter",
	} {
		_, err := s.Admit(s.request(`{"source": "a.mp4", "output": "b.mp4", ` + fields + "}"))
		if err == nil || string(diag.Of(err).Code)+" "+diag.Of(err).Field != want || strings.Contains(err.Error(), token) {
			t.Errorf("%s: got %s: %v; want %s", fields, codeOf(err), err, want)
		}
	}
}

func TestARequestIsTheJobThatFlagsWouldMake(t *testing.T) {
	s := newSite(t)
	admitted, err := s.Admit(s.request(`{"source": "a.mp4", "output": "new/"}`))
	s.must(err)
	spec, err := s.Spec(admitted, job.DryRun)
	if err != nil || spec.Sources[0] != s.in("a.mp4") || spec.Output != s.in("new")+separator || spec.Mode != job.DryRun ||
		!reflect.DeepEqual(spec.Policy, job.Policy{MinSaving: 5}) {
		t.Errorf("%+v, %v", spec, err)
	}
	spec, err = s.Spec(s.request(`{"source": ".", "container": "mp4", "overwrite": true, "verify": "full", "replace": true, "minSaving": 0,
		"acceptLosses": ["damage"], "skipSameCodec": true, "keepDamaged": true, "force": true}`), job.Transcode)
	want := job.Policy{
		Overwrite: true, FullCheck: true, Replace: true, CopiesMustSave: true, AcceptLosses: loss.Accepted{loss.Damage}, SkipSameCodec: true, KeepDamaged: true, Force: true,
	}
	if err != nil || spec.Container != "mp4" || !reflect.DeepEqual(spec.Policy, want) {
		t.Errorf("%+v, %v", spec, err)
	}
	if _, err := s.Spec(resource.Request{Source: "a.mp4"}, job.Sample); err != nil {
		t.Errorf("a sample needs no output: %v", err)
	}
	for _, ready := range recipefile.AllReady() {
		if _, err := s.Admit(s.request(`{"source": "a.mp4", "output": "new/", "recipe": "` + ready.Name + `"}`)); err != nil {
			t.Errorf("%s: %v", ready.Name, err)
		}
	}
}

func TestARecipeIsTheSameInEachForm(t *testing.T) {
	s := newSite(t)
	const text = "use: web\r\nvideo: {crf: 30, logo: 😀.png, filter: hqdn3d, params: 'ref=2'}\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, content := range map[string]string{"😀.png": "", "rules/😀.png": "", "rules/a.yaml": text, "rules/wide.YML": wide} {
		s.write("root/"+name, content)
	}
	quoted, _ := json.Marshal(text)
	for form, dir := range map[string]string{
		string(quoted): "", `"rules/a.yaml"`: "rules", `"rules/wide.YML"`: "rules",
		"{\t\"use\":\"web\",\n\t\"video\":{\"crf\":30,\"logo\":\".\\/\\ud83d\\ude00.png\",\"filter\":\"hqdn3d\",\"params\":\"ref=2\"}}": "",
	} {
		admitted, err := s.Admit(s.request(`{"source": "a.mp4", "output": "b.mp4", "recipe": ` + form + "}"))
		if err != nil {
			t.Errorf("%s: %v", form, err)
			continue
		}
		if dir != "" { // a job keeps the text that it was accepted with
			s.must(os.Remove(s.in(strings.Trim(form, `"`))))
		}
		spec, err := s.Spec(admitted, job.Transcode)
		s.must(err)
		if v := spec.Usual()[0].Recipe.Video; *v.CRF != 30 || v.Height != 1080 || v.Logo != s.in(filepath.Join(dir, "😀.png")) || v.Logo != spec.Recipe.Video.Logo {
			t.Errorf("%s: %+v", form, v)
		}
	}
}

func TestTheOperatorsEncoderIsTakenByName(t *testing.T) {
	s := newSite(t)
	t.Setenv("HOME", s.outside)
	t.Setenv("XDG_CONFIG_HOME", "")
	r := s.request(`{"source": "a.mp4", "output": "b.mp4", "recipe": {"video": {"encoder": "x265"}}}`)
	cluster, err := New(Options{Roots: []string{s.root}, ClusterEncoders: true})
	s.must(err)
	if _, err := cluster.Admit(r); err != nil {
		t.Errorf("a cluster's encoder: %v", err)
	}
	definition, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "encoders", "x265.yaml"))
	s.must(err)
	settings, _ := os.UserConfigDir()
	s.write(strings.TrimPrefix(settings, s.top)+"/headroom/encoders/x265.yaml", string(definition))
	if spec, err := s.Spec(r, job.Transcode); err != nil || spec.Usual()[0].Encoder == nil {
		t.Errorf("%+v, %v", spec, err)
	}
}
