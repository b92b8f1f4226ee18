package mp4

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"headroom/internal/video/media"
	"headroom/test/testenv"
)

func agreeOnAll(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return filepath.Ext(e.Name()) != ".mp4" && filepath.Ext(e.Name()) != ".mov" || e.Name() == "fragmented_full_range.mp4"
	})
	if len(entries) == 0 {
		t.Fatalf("no movies in %s: %v", dir, err)
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			agree(t, filepath.Join(dir, entry.Name()))
		})
	}
}

func TestRealFiles(t *testing.T) { agreeOnAll(t, testenv.Shared(t, "media")) }

func TestAwkwardClips(t *testing.T) {
	dir := t.TempDir()
	run(t, filepath.Join(testenv.Root(), "hack", "make-awkward-clips"), dir)
	agreeOnAll(t, dir)
}

func TestKindsOfMovie(t *testing.T) {
	chapters := written(t, "chapters.txt", []byte(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=2\ntitle=One\n"))
	lines := written(t, "lines.srt", []byte("1\n00:00:00,500 --> 00:00:02,500\nFirst\n"))
	t.Run("timecode, chapters and subtitles", func(t *testing.T) {
		path := made(t, "extras.mov", cardAudio+"-i SRC -i SRC -map 0 -map 1 -map 2 -map_chapters 3 -c:s mov_text -timecode 01:00:00:00 "+bFrames, lines, chapters)
		if tracks := agree(t, path); len(tracks) != 5 {
			t.Errorf("%d tracks", len(tracks))
		}
	})
	for name, args := range map[string]string{
		"no edit list.mp4":             bFrames + " -use_editlist 0",
		"moov first.mp4":               bFrames + " -movflags faststart",
		"negative delays.mp4":          bFrames + " -movflags negative_cts_offsets",
		"negative delays, no edit.mp4": bFrames + " -movflags negative_cts_offsets -use_editlist 0",
		"64-bit times.mp4":             bFrames + " -video_track_timescale 100000000 -output_ts_offset 3000000",
		"one frame.mp4":                bFrames + " -frames:v 1",
		"only keyframes.mp4":           "-c:v libx264 -g 1",
		"intra refresh.mp4":            bFrames + ":intra-refresh=1",
		"av1.mp4":                      "-c:v libsvtav1 -preset 12 -g 24 -c:a libopus",
		"vp9.mp4":                      "-c:v libvpx-vp9 -cpu-used 8 -g 24 -c:a ac3",
		"mpeg4.mp4":                    "-c:v mpeg4 -bf 2 -c:a mp3",
		"mpeg2.mov":                    "-c:v mpeg2video -bf 2 -c:a pcm_s16be",
		"prores.mov":                   "-c:v prores -c:a pcm_s24le -ac 2",
		"jpeg.mov":                     "-c:v mjpeg -pix_fmt yuvj420p -c:a pcm_mulaw",
		"png.mov":                      "-c:v png -c:a pcm_u8",
		"uncompressed.mov":             "-c:v v210 -c:a pcm_f32le -ar 96000",
		"adpcm.mov":                    bFrames + " -c:a adpcm_ima_qt",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agree(t, made(t, name, cardAudio+args))
		})
	}
	t.Run("64-bit offsets", func(t *testing.T) {
		agree(t, written(t, "wide.mp4", wideOffsets(read(t, made(t, "narrow.mp4", cardAudio+bFrames)))))
	})
}

// TestCutsAndEdits has ffmpeg cut and move each movie at random, and then gives it random edit lists,
// which unlike ffmpeg's own also hide frames at the end.
func TestCutsAndEdits(t *testing.T) {
	for name, args := range map[string]string{
		"closed.mp4":   bFrames,
		"open.mp4":     bFrames + ":open-gop=1",
		"uneven.mp4":   bFrames + uneven,
		"in order.mov": bFrames + ":bframes=0 -c:a pcm_s16le" + uneven,
		"hevc.mp4":     "-c:v libx265 -preset ultrafast -x265-params keyint=12:min-keyint=12:log-level=error",
		"mpeg2.mov":    "-c:v mpeg2video -bf 2 -c:a pcm_s24be",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			whole, random := made(t, name, cardAudio+args), rand.New(rand.NewPCG(1, uint64(len(name+args))))
			for _, flags := range []string{"", "-movflags negative_cts_offsets"} {
				for range 2 {
					cut := fmt.Sprintf("-ss %.3f -i SRC -t %.3f -c copy -output_ts_offset %.3f %s",
						2*random.Float64(), 1+random.Float64(), float64(random.IntN(2))*random.Float64(), flags)
					t.Run(cut, func(t *testing.T) { agree(t, made(t, name, cut, whole)) })
				}
				// With 512 ticks to a frame, half of the edits start on one.
				data := patched(read(t, made(t, name, "-i SRC -c copy "+flags, whole)), "mvhd", 12, 1000)
				for range 5 {
					edits := []int{300 + random.IntN(3000), 512*random.IntN(60) + random.IntN(2)*random.IntN(512)}
					if random.IntN(2) == 0 {
						edits = append([]int{random.IntN(2000), -1}, edits...)
					}
					t.Run(fmt.Sprint(edits, flags), func(t *testing.T) { agree(t, written(t, name, edited(data, edits...))) })
				}
			}
		})
	}
}

func TestDeclined(t *testing.T) {
	plain := read(t, made(t, "plain.mp4", cardAudio+bFrames))
	if _, err := list(plain); err != nil {
		t.Fatal(err)
	}
	before := func(name string, added []byte) []byte {
		return replaced(plain, name, func(body []byte) []byte { return append(slices.Clone(added), boxed(name, body)...) })
	}
	key := "00112233445566778899aabbccddeeff"
	for name, data := range map[string][]byte{
		"fragmented":      read(t, made(t, "a.mp4", card+bFrames+" -movflags frag_keyframe")),
		"encrypted":       read(t, made(t, "a.mp4", card+bFrames+" -encryption_scheme cenc-aes-ctr -encryption_key "+key+" -encryption_kid "+key)),
		"a parser splits": read(t, made(t, "a.mp4", card+"-c:v mpeg1video")),
		"Matroska":        read(t, made(t, "a.mkv", card+bFrames)),

		"cut within moov":           plain[:len(plain)-100],
		"no moov":                   without(plain, "moov"),
		"compressed":                replaced(plain, "moov", func([]byte) []byte { return boxed("moov", boxed("cmov")) }),
		"several edits":             edited(plain, 1000, 0, 1000, 25600),
		"only a pause":              edited(plain, 1000, -1),
		"an edit past the end":      edited(plain, 1000, 1<<30),
		"external samples":          patched(plain, "dref", 16, 0),
		"cover art first":           before("trak", boxed("udta", boxed("covr"))),
		"a table twice":             before("stts", boxed("stts", words(0, 0))),
		"keyframes left out":        without(plain, "stss"),
		"no keyframes":              patched(plain, "stss", 4, 0),
		"keyframes out of order":    patched(plain, "stss", 8, 50),
		"too few durations":         patched(plain, "stts", 8, 5),
		"a negative duration":       patched(plain, "stts", 12, -512),
		"frames that take no time":  patched(plain, "stts", 12, 0),
		"too few delays":            patched(plain, "ctts", 4, 3),
		"more rows than bytes":      patched(plain, "ctts", 4, 1<<30),
		"more samples than bytes":   patched(patched(plain, "stsz", 4, 1), "stsz", 8, 1<<23),
		"an empty frame":            patched(plain, "stsz", 20, 0),
		"chunks that do not add up": patched(plain, "stsc", 12, 7),
		"no time scale":             patched(plain, "mdhd", 12, 0),
	} {
		if _, err := list(data); !errors.Is(err, ErrUnsupported) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTruncatedFileListsWhatIsMissing(t *testing.T) {
	data := read(t, made(t, "a.mov", cardAudio+bFrames+" -c:a pcm_s24le -movflags faststart"))
	whole, errWhole := list(data)
	half, errHalf := list(data[:len(data)/2])
	if err := errors.Join(errWhole, errHalf); err != nil {
		t.Fatal(err)
	}
	last := func(packets []located) int64 { return packets[len(packets)-1].end }
	if end := max(last(half[0]), last(half[1])); end != int64(len(data)) || !slices.EqualFunc(half, whole, slices.Equal) {
		t.Errorf("the samples end at byte %d of %d, or differ from the whole file's", end, len(data))
	}
}

// metered counts the bytes read, and fails once there are more than its limit.
type metered struct {
	io.ReaderAt
	read, limit int
}

var errMeter = errors.New("read too much")

func (m *metered) ReadAt(p []byte, at int64) (int, error) {
	if m.read += len(p); m.read > m.limit {
		return 0, errMeter
	}
	return m.ReaderAt.ReadAt(p, at)
}

func TestOnlyTheTablesAreRead(t *testing.T) {
	data := read(t, made(t, "a.mp4", cardAudio+bFrames))
	moov := len(data) - len(without(data, "moov"))
	scan := func(m *metered) error {
		f, err := Open(m, int64(len(data)))
		for track := 0; err == nil && track < f.Tracks(); track++ {
			err = f.Packets(track, func(media.Packet, int64) {})
		}
		return err
	}
	whole := &metered{ReaderAt: bytes.NewReader(data), limit: moov + 1024}
	if err := scan(whole); err != nil {
		t.Fatalf("with a moov box of %d bytes: %v", moov, err)
	}
	// A failed read is not the file's fault, wherever it strikes.
	for limit := range whole.read {
		if err := scan(&metered{ReaderAt: bytes.NewReader(data), limit: limit}); !errors.Is(err, errMeter) {
			t.Fatalf("failing after %d bytes gives %v", limit, err)
		}
	}
}

func FuzzTables(f *testing.F) {
	for name, args := range map[string]string{
		"a.mp4": bFrames + " -movflags negative_cts_offsets -output_ts_offset 1",
		"b.mov": "-c:v mpeg2video -bf 2 -c:a pcm_s24le -timecode 01:00:00:00",
		"c.mp4": "-c:v mpeg4",
		"d.mp4": "-c:v libx264 -g 1",
	} {
		data := without(read(f, made(f, name, cardAudio+"-t 0.6 "+args)), "mdat")
		f.Add(data)
		f.Add(wideOffsets(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			if !errors.Is(err, ErrUnsupported) {
				t.Fatal(err)
			}
			return
		}
		for track := range file.Tracks() {
			var seen []media.Packet
			err := file.Packets(track, func(p media.Packet, end int64) {
				if p.Size < 0 || p.Duration < 0 || end < int64(p.Size) || len(seen) > 0 && p.DTS < seen[len(seen)-1].DTS {
					t.Fatalf("packet %d is %+v, and ends at %d", len(seen), p, end)
				}
				seen = append(seen, p)
			})
			if err != nil && (len(seen) > 0 || !errors.Is(err, ErrUnsupported)) {
				t.Fatalf("%v after %d packets", err, len(seen))
			}
			if most := file.Samples(track); len(seen) > most || most > len(data) {
				t.Fatalf("%d packets of %d, from %d bytes", len(seen), most, len(data))
			}
		}
	})
}
