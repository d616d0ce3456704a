package docker

import (
	"context"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/client"

	"labhand/schema"
)

// Pull downloads an image, and reports its progress.
func (e *Engine) Pull(ctx context.Context, image reference.Named) error {
	login := e.login(ctx, image)
	return login.explain(ctx, do(ctx, e, func(api *client.Client) (none struct{}, err error) {
		stream, err := api.ImagePull(ctx, image.String(), client.ImagePullOptions{RegistryAuth: login.encoded()})
		if err != nil {
			return none, err
		}
		defer stream.Close()
		downloaded, total := map[string]int64{}, int64(0)
		var told time.Time
		for message, err := range stream.JSONMessages(ctx) {
			// The status was 200 before the download began, so a failure comes as a message.
			if message.Error != nil {
				return none, schema.Errorf(schema.Failed, "%s", message.Error.Message)
			} else if err != nil {
				return none, err
			}
			if message.Status == "Downloading" && message.Progress != nil {
				total += message.Progress.Current - downloaded[message.ID]
				downloaded[message.ID] = message.Progress.Current
			}
			if time.Since(told) > time.Second {
				told = time.Now()
				schema.Progress(ctx, "pulling %s: %v MB downloaded", reference.FamiliarString(image), schema.MB(total))
			}
		}
		return none, ctx.Err()
	}))
}
