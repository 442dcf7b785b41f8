package ablate

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
)

func variants(t *testing.T, name string, base config.Settings) (Study, []Variant) {
	t.Helper()
	study, err := Find(name)
	require.NoError(t, err)
	all, err := study.Variants(config.Request{Default: base})
	require.NoError(t, err)
	return study, all
}

func TestRowsWithOneFigureInThePaperAreOneRun(t *testing.T) {
	base, err := config.Preset("ssv1")
	require.NoError(t, err)
	settings := map[string]string{}
	for _, name := range []string{"heads", "parameterisation", "composition", "layers"} {
		study, all := variants(t, name, base)
		for i, v := range all {
			figure := fmt.Sprint(study.Figures[0].Top1[i], study.Figures[0].Top5[i])
			// The figures of 8-layers equal by chance those of another run: time without dropout.
			if earlier, ok := settings[figure]; ok && v.Name != "8-layers" {
				require.Equal(t, earlier, string(v.Settings.YAML()), "%s of %s", v.Name, name)
			}
			settings[figure] = string(v.Settings.YAML())
		}
	}
	require.Len(t, settings, 13)
}

func TestEpochsScaleWithTheRun(t *testing.T) {
	paper, err := config.Preset("kinetics")
	require.NoError(t, err)
	length := func(v Variant) int { return max(v.Settings.Epochs, v.Settings.Steps) }
	for want, base := range map[string]config.Settings{
		"200-epochs 500-epochs 800-epochs": paper,
		"400-steps 1000-steps 1600-steps":  config.Small(),
	} {
		_, all := variants(t, "epochs", base)
		require.Equal(t, want, fmt.Sprint(all[0].Name, " ", all[1].Name, " ", all[2].Name))
		require.Equal(t, 4*length(all[0]), length(all[2]))
	}
	study, _ := variants(t, "epochs", paper)
	paper.Epochs = 1
	_, err = study.Variants(config.Request{Default: paper})
	require.ErrorContains(t, err, "at least 2 epochs")
}

func TestTableQuotesThePaperOnlyForItsSets(t *testing.T) {
	study, all := variants(t, "early", config.Small())
	table := study.NewTable(all, "k400", "kinetics")
	table.Seeds = []uint64{0, 1}
	for _, test := range []Test{
		{Data: "ucf", Layout: "ucf101", Task: "early"},
		{Data: "mine", Layout: "folder", Task: "early"},
	} {
		for i, value := range []float64{10, 20, 14, 20} {
			table.Add(i%2, test, "", "top1", value)
		}
	}
	require.Contains(t, table.String(), `
early on ucf
         top-1         paper
  none    12.0 ± 2.8    73.7
  time    20.0 ± 0.0    75.5

early on mine
         top-1
  none    12.0 ± 2.8
`)
	elsewhere := study.NewTable(all, "mine", "folder")
	elsewhere.Add(0, Test{Layout: "ucf101", Task: "early"}, "", "top1", 1)
	require.NotContains(t, elsewhere.String(), "paper")
}

// Each column of figures must be in the paper in the same order, a row to a line.
func TestFiguresAreThePapers(t *testing.T) {
	paper, err := os.ReadFile("../../../shared/paper.txt")
	if err != nil {
		t.Skip("the paper is not in ../shared")
	}
	for _, study := range Studies {
		for _, f := range study.Figures {
			require.Len(t, f.Top1, len(study.Rows))
			var rows []string
			for i, top1 := range f.Top1 {
				row := regexp.QuoteMeta(fmt.Sprint(top1)) + `(\.?0)?\b`
				if f.Top5 != nil {
					row += "\t" + regexp.QuoteMeta(fmt.Sprintf("%.1f", f.Top5[i]))
				}
				rows = append(rows, row)
			}
			require.True(t, regexp.MustCompile(strings.Join(rows, `.*\n?.*\s`)).Match(paper), "%s: %v", study.Name, f)
		}
	}
}

func TestThePaperIsNotQuotedBesideOtherKindsOfScore(t *testing.T) {
	study, all := variants(t, "early", config.Small())
	test := Test{Layout: "kinetics", Task: "linear"}
	quotes := func(readout string, validated bool) bool {
		table := study.NewTable(all, "k400", "kinetics")
		table.Validated = validated
		table.Add(0, test, readout, "top1", 1)
		return table.Rows[0].Scores[0].Paper != nil
	}
	require.True(t, quotes("mean", false))
	require.False(t, quotes("grid", false))
	require.False(t, quotes("mean", true))
}

func TestMixedReadoutsAreNoted(t *testing.T) {
	study, all := variants(t, "images", config.Small())
	table := study.NewTable(all, "mine", "folder")
	table.Add(0, Test{}, "grid", "top1", 1)
	require.Empty(t, table.Notes)
	table.Add(1, Test{}, "mean", "top1", 1)
	require.Contains(t, table.String(), "cannot be compared")
}
