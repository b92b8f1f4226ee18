package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/serve/access"
)

type signIn struct {
	Token string `json:"token" doc:"The server's token, or the one that only reads."`
}

type sessionOutput struct {
	Cookie string `header:"Set-Cookie"`
	Key    string `header:"Headroom-Key" doc:"The cookie counts only in requests whose path starts with /key/ and this."`
}

func registerSession(api huma.API) {
	start := public(serverOperation(http.MethodPost, access.SessionPath, "sign-in", "Swap a token for a browser's session"))
	start.MaxBodyBytes = 4 << 10 // anyone may send it
	huma.Register(api, start, func(ctx context.Context, in *struct{ Body signIn }) (*sessionOutput, error) {
		cookie, key, err := access.From(ctx).SignIn(in.Body.Token)
		return &sessionOutput{cookie.String(), key}, problem(err)
	})
	huma.Register(api, serverOperation(http.MethodDelete, access.SessionPath, "sign-out", "End this session"),
		func(ctx context.Context, _ *struct{}) (*sessionOutput, error) {
			return &sessionOutput{Cookie: access.From(ctx).SignOut().String()}, nil
		})
}
