# frozen_string_literal: true

require_relative "errors"

module TFGPU
  # Terminal output as people save and paste it, turned back into what the tool printed.
  module Paste
    MAX_MEGABYTES = 64
    MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
    # UTF-8, or what a byte order mark names, as in PowerShell's files.
    MODE = "rb:BOM|UTF-8"

    ESCAPE = /(?:\e|\^\[|\\u001b|\\x1b|\\033)(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\a\e\n]{0,500}(?:\a|\e\\)|\(B)/.freeze
    # Control characters, and those that hide or reorder text.
    UNSEEN = "\0-\b\v-\x1F\x7F-\u009F\u00AD\u061C\u200B-\u200F\u2028-\u202E\u2060-\u206F\uFEFF"
    QUOTE_MARKS = /^ {0,3}(?:> ?){1,8}/.freeze
    # What web pages and word processors make of a tool's spaces, quotes, dashes and rules.
    LOOKALIKES = ["\u00A0\u2007\u2009\u202F\u3000\uFFFD\u2018\u2019\u201C\u201D\u2502\uFF1A\u2010\u2011\u2013",
                  "      ''\"\"|:-"].freeze

    class << self
      # The plain text of a file, or of `stdin` for "-".
      def read(source, stdin: $stdin)
        name = (source == "-") ? "Standard input" : source
        text = opened(source, stdin) { |io| decode(io, name) }
        raise InputError, "#{name} is not text. Unpack it, or copy the text out of the terminal." if binary?(text)

        text = plain(text)
        raise InputError, "#{name} is empty. Errors go to standard error: save with `2>&1`." unless text.match?(/\S/)

        text
      rescue SystemCallError => e
        raise InputError, "Cannot read #{name}: #{e.class.new.message}. Name a text file, or - for standard input."
      end

      # UTF-8 with "\n" line ends, and no other control character but the tab.
      def plain(text)
        text = text.dup.force_encoding("UTF-8").scrub
        text.delete!("\0")
        text.encode!(universal_newline: true) if text.include?("\r")
        text.gsub!(ESCAPE, "")
        text.delete!(UNSEEN)
        text.tr!(*LOOKALIKES) unless text.ascii_only?
        text.gsub!("\u2026", "...")
        text.gsub!(QUOTE_MARKS, "")
        text
      end

      private

      def opened(source, stdin, &block)
        return File.open(source, MODE, &block) unless source == "-"

        yield stdin.fileno ? IO.new(stdin.fileno, MODE, autoclose: false) : stdin
      end

      def decode(io, name)
        bytes = io.read(MAX_BYTES + 1) || +""
        if bytes.bytesize > MAX_BYTES
          raise InputError, "#{name} is over #{MAX_MEGABYTES} MB. Pass its end, as `tail -c 1000000` gives."
        end

        bytes.encode("UTF-8", io.external_encoding, invalid: :replace, undef: :replace)
      end

      def binary?(text)
        head = text[0, 4096].delete("\0")
        head.count("\x01-\x06\x0E-\x1A\uFFFD") * 4 > head.size
      end
    end
  end
end
