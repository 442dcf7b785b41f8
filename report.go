package cate

import (
	"context"

	"cate/internal/dataset"
	"cate/internal/mirror"
	"cate/internal/report"
)

// ReportOptions say what [WriteReport] shows. The zero value gives a complete report.
type ReportOptions struct {
	Options
	Title   string // by default, the runs' names
	Summary string // a sentence or two under the title

	Data string // the set to score every run on; by default, the one that the first run was trained on
	DataOptions
	Classes   []string // for t-SNE; by default, the five with the most videos to score
	MaxVideos int      // embedded from each of the training and the scored split; 0 is 10,000
	KeepSeen  bool     // as in [EvalOptions]
}

// WriteReport writes one HTML file that describes a run, or sets several side by side. Classes' gains and losses
// are measured from the first. A run need not be finished.
func WriteReport(ctx context.Context, runs []string, file string, o ReportOptions) error {
	return report.Write(ctx, runs, file, report.Options{
		Title: o.Title, Summary: o.Summary, Classes: o.Classes, MaxVideos: o.MaxVideos, KeepSeen: o.KeepSeen,
		Data: o.Data, Load: mirror.As[dataset.LoadOptions](o.DataOptions),
	}, o.internal())
}
