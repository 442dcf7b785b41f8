// What the user sees: progress and notices on standard error, the result on standard output.

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"cate/internal/work"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	barColumns = 21 // the percentage, the bar, and the library's spaces around them
	barPeriod  = 200 * time.Millisecond
	linePeriod = 10 * time.Second
)

// console shows a bar on a terminal, and plain lines elsewhere. Work that ends at once shows neither.
type console struct {
	mu       sync.Mutex
	stderr   io.Writer
	terminal *os.File // stderr, if it is one
	bar      *progressbar.ProgressBar

	first, last    work.Progress // of the stage: the first heard of, and the last shown
	started, shown time.Time
}

func newConsole(w io.Writer) *console {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &console{stderr: w, terminal: file}
	}
	return &console{stderr: w}
}

func (c *console) notify(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeBar()
	_, _ = fmt.Fprintln(c.stderr, printable(message))
}

func (c *console) progress(p work.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.Stage != c.first.Stage || p.Total != c.first.Total || p.Done < c.last.Done {
		c.removeBar()
		c.first, c.last = p, p
		c.started, c.shown = time.Now(), time.Now()
	}
	period := linePeriod
	if c.terminal != nil {
		period = barPeriod
	}
	// Training always shows its first step and its last.
	edge := p.Metrics != nil && (p.Done == c.first.Done || p.Done == p.Total)
	if !edge && time.Since(c.shown) < period {
		return
	}
	c.last, c.shown = p, time.Now()
	if c.terminal == nil {
		_, _ = fmt.Fprintln(c.stderr, c.describe(p, full))
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(p.Total+1,
			progressbar.OptionSetWriter(c.stderr),
			progressbar.OptionSetWidth(10),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd())
	}
	c.bar.Describe(c.besideBar(p))
	_ = c.bar.Set(p.Done)
}

// besideBar describes progress in the columns that the bar leaves: a line that wraps cannot be drawn over.
func (c *console) besideBar(p work.Progress) string {
	columns, _, _ := term.GetSize(int(c.terminal.Fd()))
	room, text := max(cmp.Or(columns, 80)-barColumns, 0), c.describe(p, withChance)
	if len(text) > room {
		text = c.describe(p, brief)
	}
	return fmt.Sprintf("%-*.*s", room, room, text)
}

// detail is how many of the metrics are shown.
type detail int

const (
	brief detail = iota
	withChance
	full
)

func (c *console) describe(p work.Progress, d detail) string {
	text := fmt.Sprintf("%s %d/%d", p.Stage, p.Done, p.Total)
	if p.Stage == work.Downloading {
		text = fmt.Sprintf("%s %s of %s", p.Stage, work.Size(p.Done), work.Size(p.Total))
	}
	if m := p.Metrics; m != nil {
		text += fmt.Sprintf("  loss %.2f", m.Loss)
		if m.Chance > 0 && d >= withChance {
			text += fmt.Sprintf(" (chance %.2f)", m.Chance)
		}
		if m.Spread != nil && d == full {
			text += fmt.Sprintf("  accuracy %.0f%%", m.Accuracy)
			if m.Information != nil {
				text += fmt.Sprintf("  MI bound %.2f", *m.Information)
			}
			text += fmt.Sprintf("  spread %.2f", *m.Spread)
		}
		if m.ClipsPerSecond < 10 {
			text += fmt.Sprintf("  %.2f clips/s", m.ClipsPerSecond)
		} else {
			text += fmt.Sprintf("  %.0f clips/s", m.ClipsPerSecond)
		}
		if d == full {
			text += fmt.Sprintf("  input wait %.0f%%", m.InputWait)
		}
	}
	if done := p.Done - c.first.Done; done > 0 && p.Done < p.Total {
		left := time.Duration(float64(time.Since(c.started)) * float64(p.Total-p.Done) / float64(done))
		text += fmt.Sprintf("  %s left", left.Round(time.Second))
	}
	return text
}

func (c *console) removeBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}

func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeBar()
}

// print shows a command's result: as JSON if that was asked for, and otherwise as text.
func (a *app) print(result any, text string) error {
	a.endProgress()
	if a.json {
		return json.NewEncoder(a.stdout).Encode(result)
	}
	_, err := fmt.Fprintln(a.stdout, printable(strings.TrimRight(text, "\n")))
	return err
}

// printable keeps a file's name or a label from sending commands to the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// skippedText ends a summary.
func skippedText(files int) string {
	if files == 0 {
		return ""
	}
	return fmt.Sprintf(" Files skipped: %d.", files)
}
