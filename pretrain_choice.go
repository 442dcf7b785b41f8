// What the trials of `--encode auto` found, and how a run folder keeps it.

package cate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cate/internal/disk"
)

// Choice is the encodings that trials chose for a run whose Encode was "auto", with the evidence.
type Choice struct {
	Encode []string `json:"encode"`
	Steps  int      `json:"steps"`  // of each trial
	Videos int      `json:"videos"` // held out of the training split, to score the trials on
	Margin float64  `json:"margin"` // the points by which a trial had to beat the first
	Trials []Trial  `json:"trials"` // the first has the encodings that the run would otherwise have had
}

// Trial is one short pretraining run of a [Choice].
type Trial struct {
	Encode []string `json:"encode"`
	Top1   float64  `json:"top1"` // of a linear probe, in percent
	Run    string   `json:"run"`  // its folder, within the run's trials folder
}

// String is the evidence as a small table.
func (c *Choice) String() string {
	lines := []string{fmt.Sprintf("Trials of %d steps, by linear top-1 on %d videos held out of the training split:", c.Steps, c.Videos)}
	for _, t := range c.Trials {
		lines = append(lines, fmt.Sprintf("  %5.1f%%  %s", t.Top1, encodeText(t.Encode)))
	}
	return strings.Join(append(lines, fmt.Sprintf("Chose %s. A trial had to beat the first by over %.1f points.", encodeText(c.Encode), c.Margin)), "\n")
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
	text, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteBytes(filepath.Join(dir, choiceFile), append(text, '\n'))
}

// readChoice returns nil if none has been made.
func readChoice(dir string) (*storedChoice, error) {
	path, c := filepath.Join(dir, choiceFile), &storedChoice{}
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	switch err := json.Unmarshal(text, c); {
	case c.Version > choiceVersion:
		return nil, fmt.Errorf("%s: %w", path, disk.ErrNewer)
	case err != nil || c.Version < 1:
		return nil, fmt.Errorf("%s is damaged: remove it, and if the run has begun, leave out --encode auto", path)
	}
	return c, nil
}
