// What Go cannot say to FFmpeg directly: callbacks, macros, and calls that differ between versions 5.1 and 8.
#include <errno.h>
#include <stdlib.h>

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

enum { ERR_AGAIN = AVERROR(EAGAIN), ERR_END = AVERROR_EOF, ERR_MEMORY = AVERROR(ENOMEM) };
enum { MAX_SIDE = 16384, MAX_PIXELS = 1 << 27 };
static const int64_t NO_TIME = AV_NOPTS_VALUE;

// The one file that a demuxer or muxer can reach.
typedef struct {
	int fd;
	int64_t at;
	int complaints;  // errors that the demuxer has logged
	AVStream *hollow; // if set, this stream's packets are not fetched from disk: only their times are wanted
	int entry;        // the next of hollow's index entries
	AVIOContext *io;
} cate_file;

void cate_silence(void);
cate_file *cate_file_new(int fd, int writing);
void cate_file_free(cate_file *file);
int cate_open_input(AVFormatContext **format, cate_file *file, const char *name, const char *demuxers);
int cate_too_large(int width, int height);
void cate_limit_frames(AVCodecContext *codec);
const int32_t *cate_display_matrix(const AVStream *stream);
int cate_set_display_matrix(AVStream *stream, const int32_t *matrix);
int cate_scale(struct SwsContext *context, int height, const uint8_t *p0, const uint8_t *p1, const uint8_t *p2,
	const uint8_t *p3, const int *strides, AVFrame *into);
void cate_pack_rgb(const AVFrame *planar, int first, int right, int down, uint8_t *rgb, int width, int height);
