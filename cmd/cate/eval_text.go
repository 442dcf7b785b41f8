// An evaluation as text.

package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"cate/internal/evaluate"
	"cate/internal/measure"
)

func evaluationText(e *evaluate.Result) string {
	title := e.Task
	if e.Shots > 0 {
		title = fmt.Sprintf("%d-shot", e.Shots)
	}
	title += " on " + filepath.Base(e.Data)
	if e.Name != "" {
		title += " (" + e.Name + ")"
	}
	lines := []string{title + ": " + figuresText(e)}
	if e.Top1 == nil && e.Recall == nil {
		lines = append([]string{title + ":"}, equivarianceLines(e)...)
	}
	for _, part := range e.Parts {
		lines = append(lines, "  "+part.Name+": "+figuresText(&part))
	}
	counts := fmt.Sprintf("Learnt from %d videos and scored %d (%s).", e.Train, e.Test, e.Split)
	if e.Unscored > 0 {
		counts += fmt.Sprintf(" Could not be scored: %d.", e.Unscored)
	}
	if e.Unlabelled > 0 {
		counts += fmt.Sprintf(" Without a label: %d.", e.Unlabelled)
	}
	lines = append(lines, counts+skippedText(e.Skipped))
	for _, note := range e.Notes {
		lines = append(lines, "Note: "+note+".")
	}
	if e.Model != "" && len(e.Parts) > 0 {
		lines = append(lines, "The classifier for "+e.Parts[0].Name+" is "+e.Model)
	} else if e.Model != "" {
		lines = append(lines, "The classifier is "+e.Model)
	}
	return strings.Join(lines, "\n")
}

func equivarianceLines(e *evaluate.Result) (lines []string) {
	for _, found := range e.Equivariance {
		line := fmt.Sprintf("  %-8s R² %5.2f (floor %.2f)", found.Name, found.R2, found.Floor)
		if found.True != nil {
			line += fmt.Sprintf("; the head matches %.1f%% with the true τ", found.True.Accuracy)
			line += fmt.Sprintf(" and %.1f%% with a shuffled one", found.Shuffled.Accuracy)
			line += fmt.Sprintf(" (loss %.2f and %.2f)", found.True.Loss, found.Shuffled.Loss)
		}
		lines = append(lines, line)
	}
	if e.MatchBatch > 0 {
		views := 2*e.MatchBatch - 1
		chance := 100 / float64(views)
		lines = append(lines, fmt.Sprintf("The head chooses among %d views, so chance is %.1f%%.", views, chance))
	}
	return lines
}

func figuresText(e *evaluate.Result) (text string) {
	if e.Top1 == nil {
		var ranks []string
		for _, rank := range measure.RecallRanks {
			ranks = append(ranks, fmt.Sprintf("@%d %.1f%%", rank, e.Recall[fmt.Sprint(rank)]))
		}
		return "recall " + strings.Join(ranks, ", ")
	}
	add := func(format string, figure *float64) {
		if figure != nil {
			text += fmt.Sprintf(format, *figure)
		}
	}
	add("top-1 %.1f%%", e.Top1)
	add(" ± %.1f", e.Spread)
	if e.Interval != nil {
		text += fmt.Sprintf(" (95%% interval %.1f to %.1f)", e.Interval[0], e.Interval[1])
	}
	add(", top-5 %.1f%%", e.Top5)
	add(", mean over classes %.1f%%", e.MeanClass)
	add("; always guessing the commonest gives %.1f%%", e.Commonest)
	return text
}
