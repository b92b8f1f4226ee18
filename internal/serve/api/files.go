package api

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"headroom/internal/encode/library"
	"headroom/internal/serve/confine"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

type listFilesInput struct {
	Path   string `query:"path" maxLength:"8192" doc:"A folder below a root. Without it, the roots are listed."`
	Search string `query:"search" maxLength:"1000" doc:"A part of the name, in any letter case."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"200"`
	Cursor string `query:"cursor" maxLength:"2000" doc:"What the page before gave as next."`
}

type contentInput struct {
	Path     string `path:"path" maxLength:"8192" doc:"The file's absolute path, without the first slash. Its slashes may be escaped or not."`
	Download bool   `query:"download" doc:"Have a browser save it."`
}

func registerFiles(api huma.API, bounds *confine.Bounds) {
	huma.Register(api, huma.Operation{
		Method: http.MethodGet, Path: "/v1/files", OperationID: "list-files", Tags: []string{"files"}, Summary: "List a folder",
		Description: "It leaves out hidden files, and links that lead outside the roots.",
	}, func(_ context.Context, in *listFilesInput) (*answer[resource.Listing], error) {
		return reply(bounds.Browse(in.Path, confine.Page{Search: in.Search, Cursor: in.Cursor, Limit: in.Limit}))
	})

	// The path is a part of the URL's own, so that a player finds a manifest's segments. OpenAPI has no word for that wildcard.
	const routed, documented = "/v1/content/{path...}", "/v1/content/{path}"
	huma.Register(api, huma.Operation{
		Method: http.MethodGet, Path: routed, OperationID: "get-content", Tags: []string{"files"}, Summary: "Fetch a file",
		Description: "It takes ranges, and gives only video, audio, manifests, subtitles and images.", Responses: fileResponses(),
	}, func(_ context.Context, in *contentInput) (*huma.StreamResponse, error) {
		if !filepath.IsAbs(in.Path) {
			in.Path = "/" + in.Path
		}
		return serveFile(bounds, in.Path, in.Download)
	})
	paths := api.OpenAPI().Paths
	paths[documented], paths[routed].Get.Path = paths[routed], documented
	delete(paths, routed)
}

// fileResponses describes the answers of serveFile.
func fileResponses() map[string]*huma.Response {
	content := map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	return map[string]*huma.Response{
		"200": {Description: "The file, with the media type of its extension.", Content: content},
		"206": {Description: "The bytes that the Range header asks for.", Content: content},
	}
}

// mediaTypes has no type that a browser runs, such as SVG's. The system's own table might.
var mediaTypes = map[string]string{
	".mp4": "video/mp4", ".m4v": "video/mp4", ".m4s": "video/mp4", ".mov": "video/quicktime", ".webm": "video/webm", ".mkv": "video/x-matroska",
	".ts": "video/mp2t", ".ogv": "video/ogg", ".m3u8": "application/vnd.apple.mpegurl", ".mpd": "application/dash+xml",
	".m4a": "audio/mp4", ".aac": "audio/aac", ".mp3": "audio/mpeg", ".flac": "audio/flac", ".ogg": "audio/ogg", ".opus": "audio/ogg", ".wav": "audio/wav",
	".vtt": "text/vtt", ".srt": "text/plain", ".ass": "text/plain", ".ssa": "text/plain", ".sup": "application/octet-stream",
	".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".webp": "image/webp", ".gif": "image/gif",
}

// filePolicy runs nothing. A browser's own player, in a tab of its own, needs its origin to send the session's cookie.
const filePolicy = "default-src 'none'; media-src 'self'; img-src 'self'; frame-ancestors 'none'; sandbox allow-same-origin"

// serveFile answers with a file below a root, if that is media by its own name and not just by a link's.
func serveFile(bounds *confine.Bounds, path string, download bool) (*huma.StreamResponse, error) {
	file, err := bounds.Open(path)
	if err != nil {
		return nil, problem(err)
	}
	kind, known := mediaTypes[strings.ToLower(filepath.Ext(file.Name()))]
	info, err := file.Stat()
	if !known && library.IsVideo(file.Name()) {
		kind = "application/octet-stream"
	} else if !known {
		err = diag.Errorf(diag.Forbidden, "`path` %s is not video, audio, a manifest, subtitles or an image, and the server gives out nothing else", resource.EscapePath(path))
	}
	if err != nil {
		file.Close()
		return nil, problem(err)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		defer file.Close()
		r, w := humago.Unwrap(ctx)
		disposition := "inline"
		if download {
			disposition = "attachment"
		}
		for name, value := range map[string]string{
			"Content-Type": kind, "Content-Security-Policy": filePolicy, "Cache-Control": "private, no-cache",
			"Content-Disposition": mime.FormatMediaType(disposition, map[string]string{"filename": resource.EscapePath(filepath.Base(path))}),
			"ETag":                fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()),
			"X-Accel-Buffering":   "no", // else nginx spools a whole film to its disk
		} {
			w.Header().Set(name, value)
		}
		http.ServeContent(w, r, "", info.ModTime(), file)
	}}, nil
}
