// See libav.h.
#include "libav.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Prints nothing. Some demuxers report damage only by logging it, so their errors are counted.
static void count_complaints(void *source, int level, const char *text, va_list arguments) {
	if (level > AV_LOG_ERROR || !source || *(const AVClass **)source != avformat_get_class()) return;
	cate_file *file = ((AVFormatContext *)source)->opaque;
	if (file) file->complaints++;
}

void cate_silence(void) {
	av_log_set_level(AV_LOG_QUIET);
	av_log_set_callback(count_complaints);
}

// Whether a read is of exactly the next packet of the hollow stream.
static int is_hollow(cate_file *file, int size) {
	const AVIndexEntry *next = file->hollow ? avformat_index_get_entry(file->hollow, file->entry) : NULL;
	return next && next->pos == file->at && next->size == size;
}

static int64_t file_size(cate_file *file) {
	struct stat status;
	return fstat(file->fd, &status) ? AVERROR(errno) : status.st_size;
}

static int file_read(void *opaque, uint8_t *data, int size) {
	cate_file *file = opaque;
	ssize_t n = size;
	if (!is_hollow(file, size)) {
		do n = pread(file->fd, data, size, file->at);
		while (n < 0 && errno == EINTR);
	}
	if (n <= 0) return n ? AVERROR(errno) : AVERROR_EOF;
	file->at += n;
	return n;
}

#if LIBAVFORMAT_VERSION_MAJOR < 61
static int file_write(void *opaque, uint8_t *data, int size) {
#else
static int file_write(void *opaque, const uint8_t *data, int size) {
#endif
	cate_file *file = opaque;
	for (int done = 0; done < size;) {
		ssize_t n = pwrite(file->fd, data + done, size - done, file->at);
		if (n < 0 && errno == EINTR) continue;
		if (n < 0) return AVERROR(errno);
		done += n;
		file->at += n;
	}
	return size;
}

static int64_t file_seek(void *opaque, int64_t offset, int whence) {
	cate_file *file = opaque;
	if (whence == AVSEEK_SIZE) return file_size(file);
	if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
	return file->at = offset;
}

cate_file *cate_file_new(int fd, int writing) {
	enum { BUFFER = 32 << 10 };
	cate_file *file = av_mallocz(sizeof *file);
	uint8_t *buffer = av_malloc(BUFFER);
	if (file && buffer) {
		file->fd = fd;
		file->io = avio_alloc_context(buffer, BUFFER, writing, file, file_read, file_write, file_seek);
		if (file->io) return file;
	}
	av_free(buffer);
	av_free(file);
	return NULL;
}

void cate_file_free(cate_file *file) {
	if (!file) return;
	av_freep(&file->io->buffer);
	avio_context_free(&file->io);
	av_free(file);
}

static int refuse_open(AVFormatContext *format, AVIOContext **io, const char *url, int flags, AVDictionary **options) {
	return AVERROR(EPERM);
}

// Three locks keep a file from reaching anything else: no playlist is among the demuxers, no protocol is allowed,
// and every request to open something is refused.
int cate_open_input(AVFormatContext **out, cate_file *file, const char *name, const char *demuxers) {
	AVFormatContext *format = avformat_alloc_context();
	if (!format) return ERR_MEMORY;
	format->pb = file->io;
	format->opaque = file;
	format->io_open = refuse_open;
	format->format_whitelist = av_strdup(demuxers);
	format->protocol_whitelist = av_strdup("none");
	if (!format->format_whitelist || !format->protocol_whitelist) {
		avformat_free_context(format);
		return ERR_MEMORY;
	}
	*out = format;
	return avformat_open_input(out, name, NULL, NULL);
}

int cate_too_large(int width, int height) {
	return width > MAX_SIDE || height > MAX_SIDE || (int64_t)width * height > MAX_PIXELS;
}

static int limited_buffer(AVCodecContext *codec, AVFrame *frame, int flags) {
	if (cate_too_large(codec->width, codec->height)) return AVERROR(ERANGE);
	return avcodec_default_get_buffer2(codec, frame, flags);
}

// Unlike the max_pixels option, this leaves the offending size in the context, for the message.
void cate_limit_frames(AVCodecContext *codec) { codec->get_buffer2 = limited_buffer; }

enum { MATRIX_BYTES = 9 * sizeof(int32_t) };
#define SIDE_DATA_IN_PARAMETERS (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))

const int32_t *cate_display_matrix(const AVStream *stream) {
#if SIDE_DATA_IN_PARAMETERS
	const AVCodecParameters *p = stream->codecpar;
	const AVPacketSideData *side =
		av_packet_side_data_get(p->coded_side_data, p->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
	return side && side->size >= MATRIX_BYTES ? (const int32_t *)side->data : NULL;
#else
	size_t size = 0;
	const uint8_t *data = av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
	return size >= MATRIX_BYTES ? (const int32_t *)data : NULL;
#endif
}

int cate_set_display_matrix(AVStream *stream, const int32_t *matrix) {
#if SIDE_DATA_IN_PARAMETERS
	AVCodecParameters *p = stream->codecpar;
	AVPacketSideData *side = av_packet_side_data_new(
		&p->coded_side_data, &p->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_BYTES, 0);
	uint8_t *data = side ? side->data : NULL;
#else
	uint8_t *data = av_stream_new_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_BYTES);
#endif
	if (!data) return ERR_MEMORY;
	memcpy(data, matrix, MATRIX_BYTES);
	return 0;
}

// The planes come one by one because Go may not pass an array of its pointers.
int cate_scale(struct SwsContext *context, int height, const uint8_t *p0, const uint8_t *p1, const uint8_t *p2,
	const uint8_t *p3, const int *strides, AVFrame *into) {
	const uint8_t *planes[4] = {p0, p1, p2, p3};
	return sws_scale(context, planes, strides, 0, height, into->data, into->linesize);
}

// Plain x86-64 has no byte shuffle, without which the compiler cannot vectorise this.
#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("avx2", "default")))
#endif
static void pack_row(const uint8_t *r, const uint8_t *g, const uint8_t *b, ptrdiff_t step,
	uint8_t *restrict rgb, ptrdiff_t width) {
	for (ptrdiff_t x = 0; x < width; x++) {
		rgb[3 * x] = r[x * step];
		rgb[3 * x + 1] = g[x * step];
		rgb[3 * x + 2] = b[x * step];
	}
}

// Fills rgb [height, width, 3] from planes of green, blue and red, whose pixel (x, y) is at first + x*right + y*down.
void cate_pack_rgb(const AVFrame *planar, int first, int right, int down, uint8_t *rgb, int width, int height) {
	for (ptrdiff_t y = 0; y < height; y++) {
		ptrdiff_t at = first + y * down;
		pack_row(planar->data[2] + at, planar->data[0] + at, planar->data[1] + at, right, rgb + y * width * 3, width);
	}
}
