// Command eval measures a model on a profile: how often it picks the right tool and arguments from the
// menu, or how it deals with incidents on a lab host. scripts/eval runs it, and docs/eval.md describes it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"time"

	"labhand/internal/gate"
	"labhand/schema"
)

// An endpoint may fail on one question, as some do when they can't parse the model's call. This
// many failures in a row mean that it is the endpoint, and not the model, that is being measured.
const maxFailuresInARow = 3

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // so that a lab host is shut down
	err := run(ctx, os.Args[1:], os.Getenv, os.Stdout)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, getenv func(string) string, out io.Writer) error {
	flags := flag.NewFlagSet("eval", flag.ContinueOnError)
	var (
		url       = flags.String("url", "", "the API's base URL, which usually ends in /v1 (or $LABHAND_EVAL_URL)")
		model     = flags.String("model", "", "the model's name (or $LABHAND_EVAL_MODEL)")
		key       = flags.String("key", "", "the API key, if it needs one (or $LABHAND_EVAL_KEY)")
		profile   = flags.String("profile", "", "a name from labhand profiles (or $LABHAND_EVAL_PROFILE)")
		timeout   = flags.Duration("timeout", 5*time.Minute, "for each reply")
		questions = flags.String("questions", "internal/search/testdata/held-out.jsonl", "the questions, as JSON lines")
		binary    = flags.String("labhand", "", "the binary whose menu is shown")
		config    = flags.String("config", "testdata/one-of-each.yaml", "its config")
		inLab     = flags.Bool("incidents", false, "let the model work on incidents in the lab, which needs root on Linux")
		only      = flags.String("only", "", "the incidents to play, separated by commas")
		turns     = flags.Int("turns", 30, "the most replies that the model may give to one incident")
	)
	if err := flags.Parse(args); err != nil {
		return err
	}
	e := endpoint{
		url: cmp.Or(*url, getenv("LABHAND_EVAL_URL")), model: cmp.Or(*model, getenv("LABHAND_EVAL_MODEL")),
		key: cmp.Or(*key, getenv("LABHAND_EVAL_KEY")), client: &http.Client{Timeout: *timeout},
	}
	chosen := cmp.Or(*profile, getenv("LABHAND_EVAL_PROFILE"))
	if e.url == "" || e.model == "" || chosen == "" || flags.NArg() > 0 {
		return errors.New("usage: scripts/eval -url URL -model NAME -profile NAME; -help lists the rest")
	}
	if err := misplaced(flags, *inLab); err != nil {
		return err
	}
	if *inLab {
		return trial{e, chosen, *turns}.all(ctx, *only, out)
	}
	all, err := readQuestions(*questions)
	if err != nil {
		return err
	}
	m, err := readMenu(ctx, *binary, *config, chosen)
	if err != nil {
		return err
	}
	if m.schemas[gate.CallTool] != nil {
		return fmt.Errorf("%s takes a search and then a call, so only -incidents can measure it", chosen)
	}
	asked := schema.Where(all, func(q question) bool { return m.schemas[q.Tools[0]] != nil })
	if len(asked) == 0 {
		return fmt.Errorf("no question in %s is for a tool of %s", *questions, chosen)
	}
	fmt.Fprintf(out, "%s on %s: %d tools, which fit %d of %d questions\n", e.model, chosen, len(m.tools), len(asked), len(all))
	return evaluate(ctx, e, m, asked, out)
}

// misplaced refuses a flag that would have no effect.
func misplaced(flags *flag.FlagSet, inLab bool) (err error) {
	flags.Visit(func(f *flag.Flag) {
		if inLab && slices.Contains([]string{"questions", "config"}, f.Name) {
			err = fmt.Errorf("-%s does not go with -incidents, each of which has its own", f.Name)
		} else if !inLab && slices.Contains([]string{"only", "turns"}, f.Name) {
			err = fmt.Errorf("-%s needs -incidents", f.Name)
		}
	})
	return err
}

// evaluate prints each miss as it happens, and then the score.
func evaluate(ctx context.Context, e endpoint, m menu, questions []question, out io.Writer) error {
	var rightTool, rightCall, failed, inARow int
	for _, q := range questions {
		reply, _, err := e.complete(ctx, m, m.opening(q.Question))
		if err != nil {
			fmt.Fprintf(out, "failed  %q: %v\n", q.Question, err)
			failed++
			if inARow++; inARow == maxFailuresInARow || failed == len(questions) {
				return fmt.Errorf("no score, since the endpoint keeps failing: %w", err)
			}
			continue
		}
		inARow = 0
		chosen, miss := q.judge(m, reply.Calls)
		if chosen {
			rightTool++
		}
		if miss == nil {
			rightCall++
		} else {
			fmt.Fprintf(out, "miss    %q: %v\n", q.Question, miss)
		}
	}
	share := func(n int) string {
		return fmt.Sprintf("%d of %d (%.0f%%)", n, len(questions), 100*float64(n)/float64(len(questions)))
	}
	fmt.Fprintf(out, "right tool: %s\nright tool and arguments: %s\n", share(rightTool), share(rightCall))
	if failed > 0 {
		return fmt.Errorf("the endpoint failed on %s, which count as misses", share(failed))
	}
	return nil
}
