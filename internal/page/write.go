// This file checks a report and hands it to the files under templates/, which hold the page's words and layout.

package page

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed templates
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"base":   filepath.Base,
	"clock":  clock,
	"colour": colour,
	"film":   newFilm,
	"inc":    func(i int) int { return i + 1 },
	"marker": marker,
	"short":  short,
	"stroke": stroke,
}).ParseFS(files, "templates/*"))

// page is a Report laid out for the templates.
type page struct {
	Report
	Results, Different, Shared comparison
	Charts                     []chart
	Confusions                 []confusion
	Gains                      []gains
	Scatters                   scatters
	HasRetrievals, HasPairs    bool
}

// Write writes the report as one HTML file.
func Write(w io.Writer, r Report) error {
	p := page{Report: r, Results: compareResults(r.Runs), Charts: newCharts(r.Runs), Scatters: newScatters(r.Runs)}
	p.Different, p.Shared = compareSettings(r.Runs)
	for _, run := range r.Runs {
		if err := run.check(); err != nil {
			return err
		}
		if len(run.Confusion) > 0 {
			p.Confusions = append(p.Confusions, newConfusion(run))
		}
		p.HasRetrievals = p.HasRetrievals || len(run.Retrievals) > 0
		p.HasPairs = p.HasPairs || len(run.Pairs) > 0
	}
	p.Gains = compareClasses(r.Runs)
	return templates.ExecuteTemplate(w, "report.html", p)
}

// WriteSearch writes a query and its hits as one HTML file.
func WriteSearch(w io.Writer, s Search) error {
	return templates.ExecuteTemplate(w, "search.html", s)
}

func (r Run) check() error {
	n := len(r.Classes)
	ragged := slices.ContainsFunc(r.Confusion, func(row []int) bool { return len(row) != n })
	if len(r.Confusion) > 0 && (len(r.Confusion) != n || ragged) {
		return fmt.Errorf("the confusion matrix of %s does not match its %d classes", r.Name, n)
	}
	if len(r.AveragePrecision) > 0 && len(r.AveragePrecision) != n {
		return fmt.Errorf("%s has %d average precisions for %d classes", r.Name, len(r.AveragePrecision), n)
	}
	return nil
}

// clock writes seconds as a player does: 1:05.2, or 2:01:05.2.
func clock(seconds float64) string {
	tenths := int(math.Round(seconds * 10))
	text := fmt.Sprintf("%d:%02d:%02d.%d", tenths/36000, tenths/600%60, tenths/10%60, tenths%10)
	if minutes, ok := strings.CutPrefix(text, "0:"); ok {
		return strings.TrimPrefix(minutes, "0")
	}
	return text
}

// The i-th run or class has a colour from style.css, and also a stroke or a marker for those who cannot tell colours.
func colour(i int) string { return fmt.Sprint("c", i%7) }

func stroke(i int) string { return [...]string{"none", "7 2", "2 2", "8 2 2 2"}[i%4] }

func marker(i int) string {
	return [...]string{
		"m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0-5.2 0",   // disc
		"m0-3.4l3.2 5.6h-6.4z",                              // triangle
		"m-2.3-2.3h4.6v4.6h-4.6z",                           // square
		"m-1-3.4h2v2.4h2.4v2h-2.4v2.4h-2v-2.4h-2.4v-2h2.4z", // cross
		"m0-3.5l3 3.5l-3 3.5l-3-3.5z",                       // diamond
	}[i%5]
}
