// Package datasettest writes a miniature set in each layout, with real videos and images, for tests.
package datasettest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cate/internal/hub/hubtest"

	"github.com/stretchr/testify/require"
)

// The shape of a miniature set.
const (
	Classes  = 3
	PerClass = 5 // of which one is scored on, and the rest are for training
	Frames   = 24
	Side     = 32
	Sprites  = 128 // dSprites has this many pictures, 64 pixels square
)

var layouts = map[string]func(*writer){
	"folder": folder, "list": list, "ssv1": ssv1, "ssv2": ssv2, "something-else": somethingElse,
	"kinetics": kinetics, "ucf101": ucf101, "hmdb51": hmdb51, "clevr": clevr, "dsprites": dSprites,
}

// Layouts lists what Write can write, by the names of dataset.Set.Layout.
func Layouts() []string { return slices.Sorted(maps.Keys(layouts)) }

// Write makes a set in a temporary folder, and returns the folder.
func Write(t testing.TB, layout string) string {
	t.Helper()
	require.Contains(t, Layouts(), layout)
	w := &writer{t: t, dir: t.TempDir(), shade: byte(255 - 8*slices.Index(Layouts(), layout))}
	layouts[layout](w)
	return w.dir
}

// Main runs a package's tests with a scan cache of their own, and no hub. Call it from TestMain.
func Main(m *testing.M) {
	cache, err := os.MkdirTemp("", "cate-cache")
	if err == nil {
		err = os.Setenv("CATE_CACHE", cache)
	}
	if err != nil {
		log.Fatal(err)
	}
	hubtest.Isolate(cache)
	m.Run()
	_ = os.RemoveAll(cache)
}

var (
	directions = [Classes]string{"right", "left", "down"}
	templates  = [Classes]string{
		"Pushing [something] right",
		"Pushing [something] left",
		"Dropping [something], then waiting",
	}
)

func className(class int) string {
	return strings.NewReplacer("[", "", "]", "").Replace(templates[class])
}

// clip is the nth video of a class.
type clip struct{ id, class, n int }

func clips(perClass int) []clip {
	all := make([]clip, Classes*perClass)
	for i := range all {
		all[i] = clip{i + 1, i / perClass, i % perClass}
	}
	return all
}

// side returns scored if the clip is scored on in the given official split, counted from 1, and training otherwise.
func (c clip) side(split int, training, scored string) string {
	if c.n == split-1 {
		return scored
	}
	return training
}

func folder(w *writer) {
	for _, c := range clips(PerClass) {
		w.video(fmt.Sprintf("%s/%d.mp4", directions[c.class], c.n), c.class)
	}
}

func list(w *writer) {
	w.line("train.csv", "path,label")
	w.line("test.csv", "path,label")
	for _, c := range clips(PerClass) {
		name := fmt.Sprintf("videos/%d.mp4", c.id)
		w.video(name, c.class)
		w.line(c.side(1, "train.csv", "test.csv"), "%s,%s", name, directions[c.class])
	}
}

func ssv1(w *writer) {
	const prefix = "something-something-v1"
	for class := range Classes {
		w.line(prefix+"-labels.csv", "%s", className(class))
	}
	for _, c := range clips(PerClass) {
		w.frames(fmt.Sprintf("20bn-%s/%d", prefix, c.id), c.class)
		w.line(prefix+c.side(1, "-train.csv", "-validation.csv"), "%d;%s", c.id, className(c.class))
	}
	w.frames("20bn-"+prefix+"/99", 0)
	w.line(prefix+"-test.csv", "99")
}

// record writes a video of Something-Something v2, and returns its annotation.
func (w *writer) record(id, class int) map[string]string {
	w.video(fmt.Sprintf("20bn-something-something-v2/%d.webm", id), class)
	return map[string]string{"id": strconv.Itoa(id), "label": "moving a square", "template": templates[class]}
}

func ssv2(w *writer) {
	labels, files := map[string]string{}, map[string][]map[string]string{}
	for _, c := range clips(PerClass) {
		labels[className(c.class)] = strconv.Itoa(c.class)
		name := c.side(1, "train", "validation")
		files[name] = append(files[name], w.record(c.id, c.class))
	}
	files["test"] = []map[string]string{{"id": w.record(99, 1)["id"]}}
	w.line("labels/test-answers.csv", "99;%s", className(1))
	w.json("labels/labels.json", labels)
	for name, records := range files {
		w.json("labels/"+name+".json", records)
	}
}

// somethingElse has 5 and 10 training videos a class, and a base set of twelve others.
func somethingElse(w *writer) {
	labels, files := map[string]int{}, map[string][]map[string]string{}
	for _, c := range clips(15) {
		labels[className(c.class)] = c.class
		record := w.record(c.id, c.class)
		names := []string{"base_training_set"}
		switch {
		case c.n == 0:
			names = []string{"finetune_5shot_validation", "finetune_10shot_validation"}
		case c.n <= 5:
			names = []string{"finetune_5shot_training", "finetune_10shot_train"}
		case c.n <= 10:
			names = []string{"finetune_10shot_train"}
		default:
			record["template"] = "Holding [something]"
		}
		for _, name := range names {
			files[name] = append(files[name], record)
		}
	}
	w.json("dataset_splits/fewshot/finetune_labels.json", labels)
	for name, records := range files {
		w.json("dataset_splits/fewshot/"+name+".json", records)
	}
}

// kinetics names its training videos as one downloader does, and its validation videos as another.
func kinetics(w *writer) {
	for _, split := range []string{"train", "val"} {
		w.line("annotations/"+split+".csv", "label,youtube_id,time_start,time_end,split,is_cc")
	}
	for _, c := range clips(PerClass) {
		id := fmt.Sprintf("-tube_%05d", c.id)
		class := "moving " + directions[c.class]
		split := c.side(1, "train", "val")
		w.video(c.side(1, fmt.Sprintf("train/%s/%s_000007_000017.mp4", class, id), "val/"+id+".mp4"), c.class)
		w.line("annotations/"+split+".csv", "%s,%s,7,17,%s,0", class, id, split)
	}
}

func ucf101(w *writer) {
	for class, name := range directions {
		w.line("ucfTrainTestlist/classInd.txt", "%d %s\r", class+1, name)
	}
	for _, c := range clips(PerClass) {
		name := fmt.Sprintf("%[1]s/v_%[1]s_g%02d_c01.avi", directions[c.class], c.n)
		w.video("UCF-101/"+name, c.class)
		for split := 1; split <= 3; split++ {
			list := fmt.Sprintf("ucfTrainTestlist/%slist%02d.txt", c.side(split, "train", "test"), split)
			w.line(list, "%s%s\r", name, c.side(split, " "+strconv.Itoa(c.class+1), ""))
		}
	}
}

// hmdb51 has one more video in each class, which each split leaves unused in turn.
func hmdb51(w *writer) {
	for _, c := range clips(PerClass + 1) {
		name := fmt.Sprintf("#%d_film.avi", c.id)
		w.video(directions[c.class]+"/"+name, c.class)
		for split := 1; split <= 3; split++ {
			list := fmt.Sprintf("testTrainMulti_7030_splits/%s_test_split%d.txt", directions[c.class], split)
			w.line(list, "%s %s ", name, c.side(split+3, c.side(split, "1", "2"), "0"))
		}
	}
}

// clevr's scenes have 3, 4 or 5 objects, the nearest at 8, 8.5 or 9: on the edges of the buckets.
func clevr(w *writer) {
	scenes := map[string][]any{}
	for _, c := range clips(PerClass) {
		split := c.side(1, "train", "val")
		name := fmt.Sprintf("CLEVR_%s_%06d.png", split, c.id)
		w.image("images/" + split + "/" + name)
		var objects []any
		for behind := 2 + c.class; behind >= 0; behind-- {
			distance := 8 + float64(c.class)/2 + float64(behind)
			objects = append(objects, map[string]any{"pixel_coords": []float64{1, 2, distance}})
		}
		scenes[split] = append(scenes[split], map[string]any{"image_filename": name, "objects": objects})
	}
	for split, all := range scenes {
		w.json("scenes/CLEVR_"+split+"_scenes.json", map[string]any{"scenes": all})
	}
}

// dSprites' picture i is a 4×4 square whose corner is twice its position: x = i % 16, y = i / 16.
func dSprites(w *writer) {
	pictures, latents := make([][64][64]uint8, Sprites), make([][6]int64, Sprites)
	for i := range Sprites {
		x, y := i%16, i/16
		latents[i][4], latents[i][5] = int64(x), int64(y)
		for pixel := range 16 {
			pictures[i][2*y+pixel/4][2*x+pixel%4] = 1
		}
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	w.array(archive, "metadata", "|O", "", []byte("a pickle"))
	w.array(archive, "imgs", "|u1", fmt.Sprint(Sprites, ", 64, 64"), pictures)
	w.array(archive, "latents_classes", "<i8", fmt.Sprint(Sprites, ", 6"), latents)
	require.NoError(w.t, archive.Close())
	w.file("dsprites_ndarray_co1sh3sc6or40x32y32_64x64.npz", data.Bytes())
}
