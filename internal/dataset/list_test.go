package dataset

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

func TestListsAsPeopleSaveThem(t *testing.T) {
	const clean = "path,label\nday 1/a.mp4,sit down\nb.MP4,café\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, contents := range map[string]string{
		"clean":           clean,
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":          utf16,
		"decomposed":      norm.NFD.String(clean),
		"no-break space":  strings.ReplaceAll(clean, "sit down", "sit\u00a0down"),
		"semicolons":      "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"tabs":            strings.ReplaceAll(clean, ",", "\t"),
		"spaces":          strings.ReplaceAll(clean, ",", " "),
		"padding":         strings.ReplaceAll(clean, ",", " , "),
		"quotes":          "\"path\",\"label\"\n\"day 1/a.mp4\", \"sit down\"\n\"b.MP4\",\"café\"",
		"other names":     "Class Name,File_Name\nsit down,day 1/a.mp4\ncafé,b.MP4\n",
		"unknown names":   "where,what\nday 1/a.mp4,sit down\nb.MP4,café\n",
		"unknown label":   "path,what\nday 1/a.mp4,sit down\nb.MP4,café\n",
		"no header":       "day 1/a.mp4,sit down\nb.MP4,café\n",
		"label first":     "sit down,day 1/a.mp4\ncafé,b.MP4\n",
		"title":           "Videos,\nExported today,\n,\n" + clean,
		"blank rows":      "\n\npath,label,,\n,,,\nday 1/a.mp4,sit down,,\n \nb.MP4,café,,\n\n",
		"index and notes": ",video,path,label,notes\n0,1,day 1/a.mp4,sit down,\"two\nlines\"\n1,2,b.MP4,café,\n",
		"total":           clean + "Total,2\n",
		"two lists":       "path,label\nday 1/a.mp4,sit down\npath,label\nb.MP4,café\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := mustOpen(t, listWith(t, contents), Options{})
			require.Equal(t, []string{"day 1/a.mp4:sit down", "b.MP4:café"}, labelled(s))
			require.Equal(t, []string{"café", "sit down"}, s.Classes)
		})
	}
}

func TestListShapes(t *testing.T) {
	for contents, want := range map[string][]string{
		"a.mp4\nb c.mp4\n":                     {"a.mp4:", "b c.mp4:"},
		"path\na.mp4\n":                        {"a.mp4:"},
		"a.mp4\nb.mp4,x\nc.mp4,NA\n":           {"a.mp4:", "b.mp4:x", "c.mp4:"},
		"a, b.mp4 10\nc.mp4 9\n":               {"a, b.mp4:10", "c.mp4:9"},
		"clips/a b 120 3\nclips/c 80 4\n":      {"clips/a b:3", "clips/c:4"},
		"gone,x\nclip,y\n":                     {"gone:x", "clip:y"},
		"a.mp4;Pushing, then pulling\n":        {"a.mp4:Pushing, then pulling"},
		"path,label,split\nclip,x,Training\n":  {"clip:x"},
		"path,seconds,camera\na.mp4,1,front\n": {"a.mp4:"},
	} {
		require.Equal(t, want, labelled(mustOpen(t, listWith(t, contents, "clip/1.jpg"), Options{})), contents)
	}
	require.Equal(t, []string{"9", "10"}, mustOpen(t, listWith(t, "a.mp4,10\nb.mp4,9.0\nc.mp4,9"), Options{}).Classes)
}

func TestListErrorsNameAndQuoteTheLine(t *testing.T) {
	for contents, want := range map[string]string{
		"path,label\n\na.mp4,x,y\n":        `list.csv:3: 3 cells where 2 are expected`,
		"path,label\na.mp4,\"x\nb.mp4,y\n": `list.csv:2: a stray or unclosed quotation mark: "a.mp4,\"x"`,
		"path,label,split\na.mp4,x,tarin\n": `list.csv:2: the split "tarin" is not train, val or test: ` +
			`"a.mp4,x,tarin"`,
		"path,label\na.mp4,caf\xe9\n":         `list.csv:2: the text is not UTF-8`,
		"path,label,Label\na.mp4,x,y\n":       `list.csv:1: two columns are called "label"`,
		"id,label\n17,x\n":                    `list.csv:1: no column is called "path": "id,label"`,
		"a.mp4 3 5\n":                         `list.csv:1: 3 cells`,
		"path,label\na.mp4,x\nb.mp4;y\nc.mp4": `list.csv:3`,
	} {
		s, err := Open(listWith(t, contents), Options{})
		if err == nil {
			require.NotEmpty(t, s.Problems, contents)
			err = fmt.Errorf("%v", s.Problems)
		}
		require.ErrorContains(t, err, want)
	}
}

func TestListPathsFindTheirFiles(t *testing.T) {
	outside := filepath.Join(folderWith(t, "x.mp4"), "x.mp4")
	rows := "a\\b.mp4\nodd\\name.mp4\ncafé.mp4\n./a/../c.mp4\n" + outside
	list := listWith(t, rows, "a/b.mp4", `odd\name.mp4`, norm.NFD.String("café.mp4"), "c.mp4")
	s := mustOpen(t, list, Options{})
	require.Len(t, s.Items, 5)
	for _, it := range s.Items {
		require.FileExists(t, it.Path)
	}
}

func TestListBehindALink(t *testing.T) {
	dir, link := folderWith(t, "a.mp4", "lists/all.csv=../a.mp4"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(filepath.Join(dir, "lists"), link))
	require.FileExists(t, mustOpen(t, filepath.Join(link, "all.csv"), Options{}).Items[0].Path)
}

func TestMMActionFolder(t *testing.T) {
	dir := folderWith(t, "videos/a.avi", "videos/b.avi",
		"u_train_split_1_videos.txt=a.avi 0", "u_val_split_1_videos.txt=b.avi 0", "u_train_split_1_rawframes.txt=a 9 0",
		"u_train_split_2_videos.txt=b.avi 0", "u_val_split_2_videos.txt=a.avi 0")
	s := mustOpen(t, dir, Options{Split: 2})
	require.Equal(t, []string{"a.avi"}, inSplit(s, Val))
	require.FileExists(t, s.Items[0].Path)
	require.Equal(t, []string{"b.avi"}, inSplit(mustOpen(t, dir, Options{}), Val))
}

func TestWrittenListsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"a", "é", "日", " ", ",", ";", "\t", "|", `"`, "'", "=", "-", "+", "@", "#", "\n",
		"NA", "7", "label", "path", ".mp4", `\`, "\r", "\x01", "<0xE9>",
	}
	word := func() string {
		var b strings.Builder
		for range random.IntN(5) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	list := listWith(t, "")
	for range 500 {
		var contents strings.Builder
		var want []string
		records := [][]string{{"path", "label"}}
		for range 1 + random.IntN(4) {
			name, label := word()+"v.mp4", word()
			records = append(records, []string{Cell(name), Cell(label)})
			want = append(want, name+":"+label)
		}
		w := csv.NewWriter(&contents)
		w.Comma = rune(",;\t"[random.IntN(3)])
		w.UseCRLF = random.IntN(2) == 0
		require.NoError(t, w.WriteAll(records))
		require.NoError(t, os.WriteFile(list, []byte(contents.String()), 0o666))
		require.Equal(t, want, labelled(mustOpen(t, list, Options{})), contents.String())
	}
}

func TestAnyNameGoesIntoAListAndBack(t *testing.T) {
	dir := folderWith(t, "caf\xe9/\xe9t\xe9.mp4", "caf\xe9/\xe8t\xe8.mp4", "caf\xe9/<0xE9>t<0xE9>.mp4",
		"th\xe9/a\rb.mp4", "\x93\xfa\x96\x7b/\x83\x5c.mp4", "th\xe9/100%E9.mp4", "th\xe9/\xa0.mp4",
		"-th\xe8/a\nb.mp4")
	folder := mustOpen(t, dir, Options{})
	require.Subset(t, folder.Classes, []string{"café", "thé"})
	var contents strings.Builder
	require.NoError(t, folder.list(func(it Item) string { return it.Name })(&contents))
	require.True(t, utf8.ValidString(contents.String()))
	require.Contains(t, contents.String(), "\ncaf<0xE9>/<0xE9>t<0xE9>.mp4,café,")

	list := filepath.Join(dir, "list.csv")
	require.NoError(t, os.WriteFile(list, []byte(contents.String()), 0o666))
	listed := mustOpen(t, list, Options{})
	require.Equal(t, labelled(folder), labelled(listed))
	for i, it := range listed.Items {
		require.Equal(t, folder.Items[i].Path, it.Path)
	}
}

func TestAListMayHoldTheVeryBytesOfAName(t *testing.T) {
	const rows = "path,label\nth\xe9/a.mp4,th\xe9\n"
	s := mustOpen(t, listWith(t, rows, "th\xe9/a.mp4"), Options{})
	require.Equal(t, []string{"th\xe9/a.mp4:thé"}, labelled(s))
	require.FileExists(t, s.Items[0].Path)

	_, err := Open(listWith(t, rows, "thé/a.mp4"), Options{})
	require.ErrorContains(t, err, "list.csv:2: the text is not UTF-8")
}

func TestIgnoredColumnsAreNamed(t *testing.T) {
	ignored := func(contents string, files ...string) (notes string) {
		for _, note := range mustOpen(t, listWith(t, contents, files...), Options{}).Notes {
			_, columns, _ := strings.Cut(note, "list.csv: ignoring the ")
			notes += columns
		}
		return notes
	}
	for contents, want := range map[string]string{
		"path,label,subject,fold\na.mp4,x,1,2":        `columns "subject", "fold"`,
		"path;Class;label\na.mp4;x;y":                 `column "Class"`,
		"path,seconds,camera\na.mp4,1,front":          `columns "seconds", "camera"`,
		"path,start,end,label\na.mp4,0,1,x":           `columns "start", "end"`,
		"path,label,start,end\na.mp4,x,0,1":           `columns "start", "end"`,
		",path,,,label\n0,a.mp4,,front,x":             `column 4`,
		"path,label,probability,notes\na.mp4,x,1,odd": `column "notes"`,

		"path,label,split,group\na.mp4,x,train,g": "",
		"path,what\na.mp4,x":                      "",
		"path,start,end,label,probability,label_2,probability_2\na.mp4,0,1,x,0.9,y,0.1": "",
	} {
		require.Equal(t, want, ignored(contents), contents)
	}
	require.Empty(t, ignored("path,label,start,end\na.mp4,x,0,1", "list.npy"))
}

func FuzzCell(f *testing.F) {
	for _, seed := range []string{"walk", "=1+1", "'=1", "'tis", " =1", "\t@x", "-id", "NA", "''"} {
		f.Add(seed)
	}
	for _, seed := range []string{
		"caf\xe9", "=\xff", "a\rb\x00", "<0xE9>", "<0x3C>0xE9>", "<<0x41>", "<0x\xe9>", "\ufffd",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cell := Cell(text)
		require.Equal(t, text, readCell(cell))
		require.NotRegexp(t, `^[\s=+@-]|[\r\x00]`, cell)
		require.True(t, utf8.ValidString(cell))
	})
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{
		"path,label\na.mp4,x",
		"T\n\"a b.mp4\";x;\n",
		"clip 12 3\n",
		"label\tvideo\tsplit\nx\tclip\tval",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		if !utf8.ValidString(contents) {
			return
		}
		file := text{"list", strings.Split(contents, "\n")}
		tab, err := parseTable(file, func(cell string) bool { return cell == "clip" })
		if err != nil {
			require.Regexp(t, `^list:\d+: [^\n]+$`, err.Error())
			return
		}
		for _, r := range tab.rows {
			require.NotEmpty(t, file.lines[r.line])
			require.GreaterOrEqual(t, tab.name, 0)
		}
	})
}

func FuzzArray(f *testing.F) {
	header := "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }\n"
	f.Add(fmt.Sprintf("\x93NUMPY\x01\x00%c\x00%sabcdef", len(header), header))
	f.Fuzz(func(t *testing.T, contents string) {
		_ = readRows(strings.NewReader(contents), "|u1", []int{3}, func(_, _ int, row []byte) error {
			require.True(t, strings.Contains(contents, string(row)))
			return nil
		})
	})
}
