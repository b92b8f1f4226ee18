package confine

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"

	"headroom/internal/encode/job"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func TestAListingHasOnlyWhatCanBeChosen(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"zoo/deep/a", "B.MKV", "b.mkv", "c.txt", "caf\xe9.mp4", ".hidden", "@eaDir/a"} {
		s.write("root/"+name, "12")
	}
	for name, to := range map[string]string{"Other": s.second, "out": s.outside, "out.mp4": s.outside + "/secret.mp4", "nowhere.mp4": "absent"} {
		s.link("root/"+name, to)
	}
	s.must(syscall.Mkfifo(s.in("pipe.mp4"), 0o666))
	want := []string{"Other true false 0", "zoo true false 0", "a.mp4 false true 16", "B.MKV false true 2", "b.mkv false true 2", "c.txt false false 2", "caf\uFFFDE9.mp4 false true 2"}
	for limit := range 5 {
		var got []string
		for page := (Page{Limit: limit}); ; {
			listing, err := s.Browse(s.root, page)
			if err != nil || listing.Total != len(want) || listing.Parent != "" || listing.Root != s.root {
				t.Fatalf("%+v, %v", listing, err)
			}
			for _, e := range listing.Entries {
				got = append(got, fmt.Sprint(e.Name, " ", e.Folder, e.Video, e.Bytes))
			}
			if page.Cursor = listing.Next; page.Cursor == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d: %q", limit, got)
		}
	}
	if listing, err := s.Browse("zoo/deep", Page{}); err != nil || listing.Parent != s.in("zoo") || listing.Root != s.root || listing.Entries[0].Modified.IsZero() {
		t.Errorf("%+v, %v", listing, err)
	}
	if listing, _ := s.Browse(".", Page{Search: "B.m"}); listing.Total != 2 {
		t.Errorf("the search finds %+v", listing.Entries)
	}
	if roots, _ := s.Browse("", Page{}); len(roots.Entries) != 2 || roots.Entries[1].Path != s.second {
		t.Errorf("the roots are %+v", roots)
	}
	for name, want := range map[string][2]diag.Code{
		"state": {diag.OutsideRoots, diag.OutsideRoots}, "out.mp4": {diag.OutsideRoots, diag.OutsideRoots}, "absent": {diag.NotFound, diag.NotFound},
		"pipe.mp4": {diag.NotFound, diag.InvalidRequest}, "zoo": {"", diag.InvalidRequest},
	} {
		_, errList := s.Browse(name, Page{})
		if _, errOpen := s.Open(name); [2]diag.Code{codeOf(errList), codeOf(errOpen)} != want {
			t.Errorf("%s: %v; %v", name, errList, errOpen)
		}
	}
}

func TestANameThatIsNotUTF8SurvivesJSON(t *testing.T) {
	s := newSite(t)
	s.write("root/d\xe9/caf\xe9.mp4", "latin")
	s.write("root/caf\uFFFDE9.mp4", "literal")
	listing, err := s.Browse("d\uFFFDE9", Page{})
	s.must(err)
	admitted, err := s.Admit(resource.Request{Source: listing.Entries[0].Path, Output: listing.Path + "/new.mp4"})
	s.must(err)
	stored, _ := json.Marshal(admitted)
	if spec, err := s.Spec(s.request(string(stored)), job.Transcode); err != nil || spec.Sources[0] != s.in("d\xe9/caf\xe9.mp4") || spec.Output != s.in("d\xe9/new.mp4") {
		t.Errorf("%q to %q, %v", spec.Sources, spec.Output, err)
	}
	for name, want := range map[string]string{listing.Entries[0].Path: "latin", "caf\uFFFDE9.mp4": "literal"} {
		file, err := s.Open(name)
		s.must(err)
		if got, _ := io.ReadAll(file); file.Close() != nil || string(got) != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func BenchmarkBrowse100000(b *testing.B) {
	root := b.TempDir()
	for i := range 100_000 {
		if err := os.WriteFile(fmt.Sprintf("%s/Episode %d.mkv", root, i), nil, 0o666); err != nil {
			b.Fatal(err)
		}
	}
	bounds, _ := New(Options{Roots: []string{root}})
	for b.ReportAllocs(); b.Loop(); {
		if listing, err := bounds.Browse(root, Page{}); err != nil || listing.Total != 100_000 {
			b.Fatal(listing.Total, err)
		}
	}
}
