package files

import "context"

func (c *Client) composeFault(context.Context, Draft) error { return nil }

func (c *Client) composeCheck(context.Context, Draft) []laterCheck { return nil }
