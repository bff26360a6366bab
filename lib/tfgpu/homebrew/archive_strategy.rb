# frozen_string_literal: true

require_relative "overrides"

module TFGPU
  # Homebrew's own download, but it gives up on a stall, and tells a login page from an archive.
  class ArchiveStrategy < CurlDownloadStrategy
    # Three waits have to fit into a minute: for the headers, the file, and Homebrew's second try.
    STALL_SECONDS = 15
    BY_HAND = "Run the command again. If NVIDIA wants a login, download the file in a browser " \
              "and name it in HOMEBREW_TFGPU_CUDNN_ARCHIVE (cuDNN) or " \
              "HOMEBREW_TFGPU_CUDA_HOME (the toolkit)."
    WEB_PAGE = /\A\s*<(!doctype html|html|head|\?xml)/in.freeze

    Overrides.on_download(self, STALL_SECONDS)

    # The method that Homebrew's public API has a strategy define.
    def fetch(**options)
      # Homebrew 4.6 keeps a download that failed its checksum, and would fail on it again.
      clear_cache if cached_location.exist? && cached_location.sha256 != meta[:expected]
      # Ruby 2.6 would pass an empty hash to a Homebrew whose `fetch` takes nothing.
      options.empty? ? super() : super
      return unless File.binread(cached_location, 512).to_s.match?(WEB_PAGE)

      clear_cache
      raise CurlDownloadStrategyError,
            "#{url}\nThe server sent a web page in place of the file. #{BY_HAND}"
    end
  end
end
