package test

import (
	"bytes"
	"image"
	"image/jpeg"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const previews, takesStills = "--poster --sprites --preset ultrafast ", "-c:v mjpeg"

func readJPEG(t *testing.T, path string) image.Image {
	t.Helper()
	picture, err := jpeg.Decode(bytes.NewReader(read(t, path)))
	succeed(t, err)
	return picture
}

func wantColour(t *testing.T, what string, picture image.Image, at image.Point, want [3]int) {
	t.Helper()
	r, g, b, _ := picture.At(at.X, at.Y).RGBA()
	for i, got := range []uint32{r >> 8, g >> 8, b >> 8} {
		if off := int(got) - want[i]; max(off, -off) > 7 {
			t.Errorf("%s has the colour %d,%d,%d, want %v", what, r>>8, g>>8, b>>8, want)
			return
		}
	}
}

// seconds8 is a clip whose left half is a grey of 30 levels more in each second, and whose right half has detail.
func seconds8(t *testing.T) string {
	t.Helper()
	return generated(t, "in.mp4", "color=s=128x72:r=10:d=8,format=gbrp,geq=r='if(lt(X,64),30*floor(T),3*Y)':g='if(lt(X,64),30*floor(T),3*Y)':"+
		"b='if(lt(X,64),30*floor(T),3*Y)',format=yuv420p", "-preset superfast -crf 10 -g 13")
}

var spriteCue = regexp.MustCompile(`00:00:(\d\d)\.000 --> \S+\n(\S+)#xywh=(\d+),(\d+),(\d+),(\d+)\n`)

// wantSeconds checks that the sprites of an output show the seconds of seconds8 from one on, at a size.
func wantSeconds(t *testing.T, output string, from, count int, size image.Point) {
	t.Helper()
	cues := spriteCue.FindAllStringSubmatch(string(read(t, beside(output, "sprites.vtt"))), -1)
	if len(cues) != count {
		t.Fatalf("%s has %d thumbnails, want %d", output, len(cues), count)
	}
	for _, cue := range cues {
		number := func(i int) int { n, _ := strconv.Atoi(cue[i]); return n }
		sheet, err := url.PathUnescape(cue[2])
		succeed(t, err)
		if grey := 30 * (from + number(1)); image.Pt(number(5), number(6)) != size {
			t.Errorf("a thumbnail is %sx%s, want %v", cue[5], cue[6], size)
		} else {
			wantColour(t, output+" at "+cue[1], readJPEG(t, filepath.Join(filepath.Dir(output), sheet)), image.Pt(number(3)+20, number(4)+40), [3]int{grey, grey, grey})
		}
	}
}

func beside(output, name string) string {
	return strings.TrimSuffix(output, filepath.Ext(output)) + "-" + name
}

func TestThePosterIsAFullPictureInItsColours(t *testing.T) {
	t.Parallel()
	// Black, a card and a fade come first. The pixels are twice as wide as high, and the matrix is not JPEG's.
	source := generated(t, "in.mp4", "color=black:64x72:10:2[a];color=white:64x72:10:1,drawbox=20:30:20:4:black:fill[b];"+
		"color=s=64x72:r=10:d=5,format=gbrp,geq=r='if(lt(X,32),200,3*Y)':g='if(lt(X,32),30,3*Y)':b='if(lt(X,32),40,3*Y)',fade=in:0:20,"+
		"scale=out_color_matrix=bt709,format=yuv420p[c];[a][b][c]concat=3,setsar=2", "-preset superfast -crf 10 -colorspace bt709")
	output, _ := encode(t, source, "out.mp4", previews)
	poster := readJPEG(t, beside(output, "poster.jpg"))
	if wantColour(t, "the poster", poster, image.Pt(30, 36), [3]int{200, 30, 40}); poster.Bounds().Size() != image.Pt(128, 72) {
		t.Errorf("the poster is %v", poster.Bounds())
	}
	// 450 is 50 cd/m² in PQ, which is 142 in SDR. Only the last frames, past those that come with the chunks, show it.
	hdr := generated(t, "hdr.mkv", "color=s=64x72:r=10:d=2,format=yuv420p10le,geq=lum='if(lt(T,1.7),64,if(lt(X,32),450,64+8*Y))':cb=512:cr=512,"+
		"setparams=color_trc=smpte2084:color_primaries=bt2020:colorspace=bt2020nc",
		"-preset ultrafast -qp 0 -color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc")
	output, _ = encode(t, hdr, "out.mkv", previews)
	wantColour(t, "the poster of HDR", readJPEG(t, beside(output, "poster.jpg")), image.Pt(12, 36), [3]int{142, 142, 142})
}

func TestPreviewsComeWithTheChunks(t *testing.T) {
	t.Parallel()
	source, spy := seconds8(t), newSpy(t)
	const edits = previews + "--start 2 --end 7 --crop 72:72:40:0 --fps 15 "
	whole, _ := encode(t, source, "a b&c.mp4", edits+"--chunk 9s")
	wantSeconds(t, whole, 2, 5, image.Pt(160, 160))

	// This run stops at the join, and the next has only what was stored.
	resumed := filepath.Join(t.TempDir(), "a b&c.mp4")
	args := encodeArgs(source, resumed, edits+"--chunk 1700ms"+spy.flag())
	spy.failOn(t, "ffconcat")
	if status, said := attempt(t, args...); status == 0 || spy.count(t, takesStills) != spy.count(t, "-f tee .*"+takesStills) {
		t.Fatalf("status %d, and %d commands took stills\n%s", status, spy.count(t, takesStills), said)
	}
	spy.failOn(t, "")
	matches(t, run(t, "headroom", args...), `"poster": ".*c-poster.jpg",\s+"sprites": ".*c-sprites.vtt",\s+"sheets": \[\s+".*c-sprites-1.jpg"`)
	if again := spy.count(t, takesStills); again > 0 {
		t.Errorf("the resumed run took stills in %d commands", again)
	}
	for _, name := range []string{"poster.jpg", "sprites.vtt", "sprites-1.jpg"} {
		if !bytes.Equal(read(t, beside(whole, name)), read(t, beside(resumed, name))) {
			t.Errorf("%s depends on the chunks", name)
		}
	}
}

func TestAClustersJoinHasThePreviews(t *testing.T) {
	t.Parallel()
	source, dir := seconds8(t), t.TempDir()
	s := losslessStage(t, source, dir+"/out/a.mkv", dir+"/work")
	s.Recipe.Chunk, s.Recipe.Sprites, s.Recipe.Video.Filter = 4*s.Recipe.Chunk, true, "bwdif=mode=send_frame"
	joined, _ := runStages(t, s, 2, 2, func() {
		if stored, _ := filepath.Glob(dir + "/work/*.mjpg.receipt"); len(stored) != 2 {
			t.Errorf("the workers stored %v", stored)
		}
	})
	wantSeconds(t, s.Output, 0, 8, image.Pt(160, 90))
	if _, err := os.Stat(dir + "/work"); err == nil || len(joined.Details.Previews.Names()) != 2 {
		t.Errorf("the join names %v, and cleaning left the store: %v", joined.Details.Previews, err == nil)
	}
}

func TestPreviewsOfWhatIsNotEncoded(t *testing.T) {
	t.Parallel()
	source, spy := seconds8(t), newSpy(t)
	copied, _ := encode(t, source, "copy.mkv", "--codec copy --sprites --start 3")
	wantSeconds(t, copied, 3, 5, image.Pt(160, 90))
	for _, name := range []string{"out.mp4", "out.m3u8"} {
		output, _ := encode(t, source, name, "--preset ultrafast --keyint 10 --start 1")
		spy.failOn(t, " tee ")
		args := encodeArgs(source, output, previews+"--keyint 10 --start 1"+spy.flag())
		matches(t, run(t, "headroom", args...), `it was finished, and now has its poster and sprites`)
		wantSeconds(t, output, 1, 7, image.Pt(160, 90))
		if all, keyed := spy.count(t, takesStills), spy.count(t, "-skip_frame nokey"); name == "out.mp4" && (keyed != 2 || all > 8) {
			t.Errorf("%d commands took stills, %d of them from keyframes alone", all, keyed)
		}
		spy.failOn(t, takesStills)
		matches(t, run(t, "headroom", args...), `"reason": "it is finished"`)
	}
}

func (s storage) previews(t *testing.T) {
	source := s.put(t, seconds8(t), "previews/in.mp4")
	for _, flags := range []string{"--sprites", "--sprites --poster"} { // the second finds it finished
		run(t, "headroom", encodeArgs(source, "s3://videos/previews/out/a.mp4", "--preset ultrafast "+flags)...)
	}
	if keys := strings.Join(s.keys(t, "s3://videos/previews/out/"), " "); keys != "a-poster.jpg a-sprites-1.jpg a-sprites.vtt a.mp4" {
		t.Errorf("the bucket has %s", keys)
	}
	if size := readJPEG(t, s.fetch(t, "s3://videos/previews/out/a-poster.jpg")).Bounds().Size(); size != image.Pt(128, 72) {
		t.Errorf("the poster is %v", size)
	}
}
