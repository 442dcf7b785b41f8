package main

import (
	"encoding/csv"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
)

// documented returns the commands in a page's sh blocks, without the leading "cate", and the comments among them.
func documented(t *testing.T, path string) (commands [][]string, comments string) {
	t.Helper()
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
			if strings.HasPrefix(line, "#") {
				comments += line
				continue
			}
			reader := csv.NewReader(strings.NewReader(line))
			reader.Comma = ' '
			words, err := reader.Read()
			require.NoError(t, err)
			require.Equal(t, "cate", words[0])
			commands = append(commands, slices.DeleteFunc(words[1:], func(word string) bool { return word == "" }))
		}
	}
	return commands, comments
}

// shrink changes a command's scale, and the classes that the miniature sets lack, but nothing else.
func shrink(args []string) []string {
	if i := slices.Index(args, "--classes"); i >= 0 {
		args[i+1] = "Pushing something left,Dropping something, then waiting"
	}
	if args[0] != "ablate" && args[0] != "pretrain" {
		return args
	}
	const tiniest = "--size 8 --width 1 --blocks 1,1,1,1 --hidden 4 --heads 1 --out 4 --batch 4 --steps 2"
	args = append(args, strings.Fields(tiniest)...)
	if !slices.Contains(args, "images") {
		args = append(args, "--frames", "2")
	}
	return args
}

func TestEveryResultOfThePaperHasACommandThatRuns(t *testing.T) {
	commands, comments := documented(t, "../../docs/reproduce.md")
	for _, result := range []string{
		"Table 1, left", "Table 1, right", "Table 2:", "Table 3:", "Table 4:", "Table 5:", "Table 6:", "Table 7:",
		"Table A2", "Table A3", "Table A4", "Table A5", "Table A6", "Table A7", "Table A8", "Table A9",
		"Figure A1", "Kinetics linear",
	} {
		require.Contains(t, comments, "# "+result)
	}
	t.Chdir(t.TempDir())
	layouts := []string{"ssv1", "ssv2", "something-else", "kinetics", "ucf101", "hmdb51", "clevr", "dsprites"}
	for _, layout := range layouts {
		require.NoError(t, os.Symlink(datasettest.Write(t, layout), layout))
	}
	require.NoError(t, os.Symlink(datasettest.Write(t, "folder"), "videos"))
	for _, args := range commands {
		t.Log("cate", strings.Join(args, " "))
		result := runJSON(t, shrink(args)...)
		switch {
		case slices.Contains(args, "--vary"):
			require.Contains(t, result["rows"].([]any)[0].(map[string]any)["name"], "untrained")
		case args[0] == "ablate":
			for _, row := range result["rows"].([]any) {
				for _, score := range row.(map[string]any)["scores"].([]any) {
					if score := score.(map[string]any); score["metric"] == "top1" {
						require.Contains(t, score, "paper")
					}
				}
			}
		case args[0] == "report":
			require.Contains(t, readText(t, result["report"].(string)), `id="tsne"`)
		case args[0] == "pretrain":
			require.FileExists(t, result["model"].(string))
		case args[1] == "retrieval":
			require.Len(t, result["recall"], 5)
		default:
			require.Contains(t, result, "top1")
		}
	}
	// The page's costs assume these numbers of runs.
	counts := map[string]int{"ssv1": 16, "ssv2": 4, "kinetics": 4, "clevr": 2, "dsprites": 2}
	for set, count := range counts {
		runs, err := os.ReadDir("runs/" + set + "/runs")
		require.NoError(t, err)
		require.Len(t, runs, count, set)
	}
}
