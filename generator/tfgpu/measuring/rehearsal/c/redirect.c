/* Preloaded, for wheels that have NVIDIA's CUDA runtime linked in, which starts only on a real
 * driver. As a library loads, each function of that runtime gets a jump to the stand-in's. Only
 * memory is changed, never the file. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only NVIDIA's runtime has this function. TensorFlow's own forwarders have the names of the
 * others. */
#define MARK "__cudaGetExportTableInternal"

static void jump(char *from, void *to) {
  char code[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* movabs $to, %rax; jmp *%rax */
  memcpy(code + 2, &to, sizeof to);
  char *page = from - (uintptr_t)from % getpagesize();
  if (mprotect(page, from + sizeof code - page, PROT_READ | PROT_WRITE | PROT_EXEC)) {
    perror("rehearsal: the built-in CUDA runtime cannot be redirected");
    abort();
  }
  memcpy(from, code, sizeof code);
}

/* The runtime's functions are local, so they are only in the file's full symbol table, before its
 * global symbols. */
static void redirect(const char *file, char *base, void *runtime) {
  const Elf64_Ehdr *header = (const void *)file;
  const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const char *names = file + sections[table->sh_link].sh_offset;
    const Elf64_Sym *first = (const void *)(file + table->sh_offset), *end = first + table->sh_info,
                    *symbol = first;
    while (symbol < end && strcmp(names + symbol->st_name, MARK)) symbol++;
    if (symbol == end) return;
    for (symbol = first; symbol < end; symbol++) {
      const char *name = names + symbol->st_name;
      if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
          strncmp(name + strspn(name, "_"), "cuda", 4))
        continue;
      void *stand_in = dlsym(runtime, name);
      if (stand_in) jump(base + symbol->st_value, stand_in);
    }
  }
}

/* Every library calls this hook of the profiler before its constructors, which register its
 * kernels. */
void __gmon_start__(void) {
  Dl_info place;
  struct link_map *library;
  void *runtime = dlopen(RUNTIME, RTLD_LAZY | RTLD_NOLOAD);
  if (!runtime || !dladdr1(__builtin_return_address(0), &place, (void **)&library, RTLD_DL_LINKMAP))
    return;
  int descriptor = open(library->l_name, O_RDONLY | O_CLOEXEC);
  off_t size = lseek(descriptor, 0, SEEK_END);
  char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (file == MAP_FAILED) return;
  redirect(file, (char *)library->l_addr, runtime);
  munmap(file, size);
}
