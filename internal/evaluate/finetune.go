// Fine-tuning: the encoder and a classifier, trained together.

package evaluate

import "cate/internal/train"

func init() {
	Register(Task{
		Name: "finetune", Place: 20,
		About:     "the encoder and a classifier, trained together; the same command again resumes",
		Trained:   supervised{task: train.Finetuning, rate: 0.02, batch: 128, decay: 1e-4, tunes: true}.run,
		AllSplits: true, Saves: true,
	})
}
