/* Compressed sections. libelf would take three times as long, and knows zstd only from 0.189. */
#include "loader/sections.h"

#include "base/bytes.h"

#include <libdeflate.h>
#include <zstd.h>

/* No deflate stream grows by more, and no debug information comes near it. */
enum { GREATEST_RATIO = 1032 };
enum { ZSTD_METHOD = 2 }; /* ELFCOMPRESS_ZSTD, which elf.h has from glibc 2.37 */

static bool decompress(uint32_t method, const void *packed, size_t packed_size, void *bytes,
                       size_t size)
{
    if (method == ZSTD_METHOD)
        return ZSTD_decompress(bytes, size, packed, packed_size) == size;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool done = method == ELFCOMPRESS_ZLIB && decompressor &&
                libdeflate_zlib_decompress(decompressor, packed, packed_size, bytes, size,
                                           nullptr) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return done;
}

/* `packed` starts with a header of three words: the method, the size and the alignment. */
static void *unpack(Elf *elf, const uint8_t *packed, size_t packed_size, size_t *size)
{
    size_t word = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT), header_size = 3 * word;
    bool big_endian = elf_getident(elf, nullptr)[EI_DATA] == ELFDATA2MSB;
    if (packed_size < header_size)
        return nullptr;
    uint32_t method = gp_get_integer(packed, sizeof method, big_endian);
    *size = gp_get_integer(packed + word, word, big_endian);
    void *bytes = *size / GREATEST_RATIO < packed_size ? malloc(*size) : nullptr;
    if (bytes && decompress(method, packed + header_size, packed_size - header_size, bytes, *size))
        return bytes;
    free(bytes);
    return nullptr;
}

/* Not through libelf, which would keep the packed bytes as long as the file. */
static void *read_unpacked(const struct gp_elf *elf, const GElf_Shdr *header, size_t *size)
{
    size_t packed_size = header->sh_size, file_size = gp_file_status(elf->file)->st_size;
    uint8_t *packed = packed_size <= file_size ? malloc(packed_size) : nullptr;
    void *bytes = nullptr;
    if (packed && gp_file_read(elf->file, header->sh_offset, packed, packed_size))
        bytes = unpack(elf->elf, packed, packed_size, size);
    free(packed);
    return bytes;
}

void gp_unpack_section(struct gp_elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    if (!(header->sh_flags & SHF_COMPRESSED))
        return;
    size_t size = 0;
    void *bytes = read_unpacked(elf, header, &size);
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header->sh_size = 0;
    Elf_Data *data = gelf_update_shdr(section, header) ? elf_getdata(section, nullptr) : nullptr;
    Elf_Data *raw = elf_rawdata(section, nullptr); /* which later versions of libdw ask for */
    if (bytes && data && raw && gp_array_push(&elf->unpacked, bytes)) {
        data->d_buf = raw->d_buf = bytes;
        data->d_size = raw->d_size = size;
    } else {
        free(bytes);
    }
}
