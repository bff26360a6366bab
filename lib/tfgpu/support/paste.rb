# frozen_string_literal: true

require_relative "errors"

module TFGPU
  # Terminal output as people save and paste it, turned back into what the tool printed.
  module Paste
    MAX_MEGABYTES = 64
    MAX_BYTES = MAX_MEGABYTES * 1024 * 1024

    PACKED = /\A(?:\x1F\x8B|PK\x03\x04|\xFD7zXZ|\x28\xB5\x2F\xFD|\x89PNG|\xFF\xD8\xFF|%PDF|\x7FELF)/n.freeze
    ESCAPE = /(?:\e|\^\[|\\u001b|\\x1b|\\033)(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\a\e\n]{0,500}(?:\a|\e\\)|\(B)/.freeze
    QUOTE_MARKS = /^ {0,3}(?:> ?){1,8}/.freeze
    LOOKALIKES = {
      "\u00A0" => " ", "\u2007" => " ", "\u2009" => " ", "\u202F" => " ", "\u3000" => " ", "\u2026" => "...",
      "\u2018" => "'", "\u2019" => "'", "\u201C" => '"', "\u201D" => '"', "\u2010" => "-", "\u2011" => "-",
      "\u2013" => "-", "\u2014" => "--", "\u2502" => "|"
    }.tap { |table| table.default = "" }.freeze

    class << self
      # The plain text of a file, or of `stdin` for "-".
      def read(source, stdin: $stdin)
        name = (source == "-") ? "Standard input" : source
        bytes = (source == "-") ? limited(stdin, name) : File.open(source, "rb") { |file| limited(file, name) }
        raise InputError, "#{name} is not text. Unpack it, or copy the text out of the terminal." if binary?(bytes)

        text = plain(bytes)
        raise InputError, "#{name} is empty. Errors go to standard error: save with `2>&1`." unless text.match?(/\S/)

        text
      rescue SystemCallError => e
        raise InputError, "Cannot read #{name}: #{e.class.new.message}. Name a text file, or - for standard input."
      end

      # ASCII with "\n" line ends. The tools print nothing else that matters, and offsets into it cost nothing.
      # Dropping NUL reads UTF-16 that has no byte order mark, as PowerShell's `>>` leaves in an ASCII file.
      def plain(text)
        ascii = decode(text).scrub!(" ").encode!("US-ASCII", fallback: LOOKALIKES).force_encoding("UTF-8")
        ascii.delete!("\0")
        ascii.encode!(universal_newline: true) if ascii.include?("\r")
        ascii.gsub!(ESCAPE, "")
        ascii.gsub!(QUOTE_MARKS, "")
        ascii
      end

      private

      def limited(io, name)
        too_big = io.respond_to?(:stat) && io.stat.size > MAX_BYTES
        bytes = io.read(MAX_BYTES + 1) || "" unless too_big
        return bytes.b unless too_big || bytes.bytesize > MAX_BYTES

        raise InputError, "#{name} is over #{MAX_MEGABYTES} MB. Pass the part that matters, as `tail -n 2000` gives."
      end

      def binary?(bytes)
        head = bytes.byteslice(0, 4096)
        head.match?(PACKED) || (!wide_encoding(head) && head.count("\x01-\x06\x0E-\x1A") * 20 > head.bytesize)
      end

      def decode(text)
        wide = wide_encoding(text.byteslice(0, 4).b)
        wide ? text.encode("UTF-8", wide, invalid: :replace) : text.dup.force_encoding("UTF-8")
      end

      def wide_encoding(head)
        %w[UTF-32LE UTF-32BE UTF-16LE UTF-16BE].find { |name| head.start_with?("\uFEFF".encode(name).b) }
      end
    end
  end
end
