# frozen_string_literal: true

module TFGPU
  # The one place where bytes become text.
  # That is UTF-8, whatever the locale, with what is not valid replaced.
  module Text
    def self.of(bytes)
      bytes.to_s.dup.force_encoding("UTF-8").scrub
    end

    def self.read(path)
      of(File.binread(path))
    end

    # Returns a file's text, or "" if it is missing or unreadable.
    def self.read_if_any(*path)
      file = File.join(path)
      File.file?(file) ? read(file) : ""
    rescue SystemCallError
      ""
    end
  end
end
