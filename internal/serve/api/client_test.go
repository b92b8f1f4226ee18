package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/bucket"
	"headroom/test/servetest"
	"headroom/test/testenv"
)

// The client is made anew by openapi-python-client, and the signature is checked by Standard Webhooks' own library.
func TestAGeneratedClientRunsAJobToItsWebhook(t *testing.T) {
	t.Parallel()
	tools, dir := filepath.Join(testenv.Root(), ".tools", "generator"), t.TempDir()
	if _, err := os.Stat(tools); err != nil {
		testenv.Missing(t, "the generator of hack/get-generator")
	}
	s := servetest.Start(t, func(o *serve.Options) { o.AllowHosts = []string{"127.0.0.1"} })
	s.Clip("clip.mkv")
	var document json.RawMessage
	s.Do(http.MethodGet, "/openapi.json", nil, &document)
	// Its hooks only format the code.
	for name, text := range map[string][]byte{"openapi.json": document, "config.json": []byte(`{"post_hooks": []}`)} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func(name string, args ...string) string {
		var complaints bytes.Buffer
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir, cmd.Stderr, cmd.Env = dir, &complaints, append(os.Environ(), "PYTHONPATH="+tools+string(filepath.ListSeparator)+dir)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s%s", args, err, out, &complaints)
		}
		return strings.TrimSpace(string(out))
	}
	run("python3", strings.Fields("-m openapi_python_client generate --path openapi.json --config config.json --meta none "+
		"--output-path headroom_client --fail-on-warning")...)

	script := filepath.Join(testenv.Root(), "internal", "serve", "api", "testdata", "client.py")
	const want = "refused: source-not-found source\ntold: job.succeeded\nforgery: refused\njobs: 1 succeeded 25 frames"
	if said := run("python3", script, s.URL, s.Options.Data, "fetched.mp4"); said != want {
		t.Errorf("the client said:\n%s", said)
	}
	if video := run("ffprobe", strings.Fields("-v error -count_frames -show_entries stream=height,nb_read_frames -of csv=p=0 fetched.mp4")...); video != "36,25" {
		t.Errorf("the height and the frames that it fetched are %s", video)
	}
}

func TestAnOutputInS3IsFetchedWithRanges(t *testing.T) {
	t.Parallel()
	store := testenv.S3(t)
	s := servetest.Start(t, func(o *serve.Options) {
		o.AllowHosts = []string{"s3://" + store.Bucket}
		o.Engine.Bucket = bucket.Config{Endpoint: store.Endpoint, Region: store.Region, AccessKey: store.AccessKey, SecretKey: store.SecretKey}
	})
	job := s.Await(s.Submit(resource.Request{Source: s.Clip("clip.mkv"), Output: "s3://" + store.Bucket + "/a b.mp4"}).ID)
	fetch := func(ranges string) string { return fetchText(t, s, "/v1/jobs/"+job.ID+"/output", ranges) }
	if whole := fetch(""); int64(len(whole)) != job.Bytes || fetch("bytes=4-7") != "ftyp" || fetch("bytes=-9") != whole[len(whole)-9:] {
		t.Errorf("of %+v it gave %d bytes: %.300q", job, len(whole), whole)
	}
}

func fetchText(t *testing.T, s *servetest.Server, path, ranges string) string {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+path, nil)
	request.Header = http.Header{"Authorization": {"Bearer " + s.Token}, "Range": {ranges}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return string(data)
}

func TestMetricsTellOfLibrariesAndWebhooks(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer receiver.Close()
	s := servetest.Start(t, func(o *serve.Options) { o.Webhooks = []string{receiver.URL} })
	clip := s.Clip("films/clip.mkv")
	s.Do(http.MethodPost, "/v1/jobs/"+s.Submit(resource.Request{Source: clip, Output: "out.mp4", Paused: true}).ID+"/cancel", nil, nil)
	var library resource.Library
	s.Do(http.MethodPost, "/v1/libraries", `{"name": "My \"films\"", "source": "films", "output": "small", "settleSeconds": 3600}`, &library)
	await := func(line string) {
		servetest.Until(t, line, func() bool { return strings.Contains(fetchText(t, s, "/metrics", ""), "\nheadroom_server_"+line+"\n") })
	}
	labels := `{library="` + library.ID + `",name="My \"films\""`
	await(`webhooks{state="retrying"} 1`)
	await("library_available" + labels + "} 1")
	await("library_files" + labels + `,state="settling"} 1`)
	s.Do(http.MethodDelete, "/v1/libraries/"+library.ID, nil, nil)
	if strings.Contains(fetchText(t, s, "/metrics", ""), library.ID) {
		t.Error("a library that is deleted keeps its metrics")
	}
}
