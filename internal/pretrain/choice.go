// How the trials of `--encode auto` lead to a choice, and how a run folder keeps it.

package pretrain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/disk"
)

// Choice is the encodings that trials chose, with the evidence.
type Choice struct {
	Encode []string `json:"encode"`
	Steps  int      `json:"steps"`  // of each trial
	Videos int      `json:"videos"` // held out of the training split, to score the trials on
	Margin float64  `json:"margin"` // the points by which a trial had to beat the first
	Trials []Trial  `json:"trials"` // the first has the encodings that the run would otherwise have had
}

// Trial is one short pretraining run.
type Trial struct {
	Encode []string `json:"encode"`
	Top1   float64  `json:"top1"` // of a linear probe, in percent
	Run    string   `json:"run"`  // its folder, within the run's trials folder
}

// search tries the usual encodings, then each change to them alone, then together the changes that helped.
func search(usual, changes []string, try func(encode []string) (t Trial, videos int, err error)) (*Choice, error) {
	first, videos, err := try(usual)
	if err != nil {
		return nil, err
	}
	c := &Choice{Videos: videos, Margin: margin(first.Top1, videos), Trials: []Trial{first}}
	helps := func(t Trial) bool { return t.Top1 > first.Top1+c.Margin }
	var helpful []string
	for _, name := range changes {
		t, _, err := try(toggle(usual, name))
		if err != nil {
			return nil, err
		}
		c.Trials = append(c.Trials, t)
		if helps(t) {
			helpful = append(helpful, name)
		}
	}
	if len(helpful) > 1 {
		t, _, err := try(toggle(usual, helpful...))
		if err != nil {
			return nil, err
		}
		c.Trials = append(c.Trials, t)
	}
	c.Encode = first.Encode
	if best := slices.MaxFunc(c.Trials, func(a, b Trial) int { return cmp.Compare(a.Top1, b.Top1) }); helps(best) {
		c.Encode = best.Encode
	}
	return c, nil
}

// margin is the standard error of a difference between two accuracies near top1, each on so many videos.
func margin(top1 float64, videos int) float64 {
	n := float64(videos)
	p := (top1/100*n + 1) / (n + 2) // never quite 0 or 1, where the error would vanish
	return 100 * math.Sqrt(2*p*(1-p)/n)
}

// toggle removes from encode the names that it has, and adds the others.
func toggle(encode []string, names ...string) []string {
	return slices.DeleteFunc(slices.Concat(encode, names), func(name string) bool {
		return slices.Contains(encode, name) && slices.Contains(names, name)
	})
}

// String is the evidence as a small table.
func (c *Choice) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Trials of %d steps, by linear top-1 on %d videos held out of the training split:\n",
		c.Steps, c.Videos)
	for _, t := range c.Trials {
		fmt.Fprintf(&text, "  %5.1f%%  %s\n", t.Top1, encodeText(t.Encode))
	}
	fmt.Fprintf(&text, "Chose %s. A trial had to beat the first by over %.1f points.", encodeText(c.Encode), c.Margin)
	return text.String()
}

func encodeText(encode []string) string { return cmp.Or(strings.Join(encode, ","), "none") }

const (
	trialsDir     = "trials"
	choiceFile    = "choice.json"
	choiceVersion = 1
)

type storedChoice struct {
	Version int    `json:"version"`
	Key     string `json:"key"` // a digest of the settings, videos and labels
	Choice
}

func (c storedChoice) write(dir string) error {
	return disk.WriteJSON(filepath.Join(dir, choiceFile), c)
}

// readChoice returns nil if none has been made.
func readChoice(dir string) (*storedChoice, error) {
	c := &storedChoice{}
	switch err := disk.ReadVersioned(filepath.Join(dir, choiceFile), choiceVersion, c); {
	case errors.Is(err, os.ErrNotExist):
		return nil, nil
	case errors.Is(err, disk.ErrDamaged):
		return nil, fmt.Errorf("%w; remove it, and if the run has begun, leave out --encode auto", err)
	case err != nil:
		return nil, err
	}
	return c, nil
}
