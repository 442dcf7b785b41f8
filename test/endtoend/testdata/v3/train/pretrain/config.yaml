# The settings of this run. To change them, give a copy to --config with a new folder.
frames: 2
stride: 1
size: 16
fps: 10
aspect: frame
architecture: resnet
width: 1
blocks: [1, 1, 1, 1]
temporal: true
mean: [0, 0, 0]
std: [1, 1, 1]
motion: 0
head: transformer
hidden: 4
heads: 1
layers: 1
out: 4
max-shift: 4
encode: [time]
dropout: {crop: 0.1}
views: 2
time-shift: true
crop-area: [0.6, 1]
jitter: 0
blur: 0
objective: contrastive
optimiser: auto
epochs: 0
steps: 4
batch: 2
norm-group: 2
lr: 0.15
warmup-epochs: 0
weight-decay: 0.0001
temperature: 0.1
seed: 0
