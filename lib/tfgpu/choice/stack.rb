# frozen_string_literal: true

require_relative "../support/version"

module TFGPU
  # One row of the table: a TensorFlow release with one CUDA, cuDNN and Python, on one system, by
  # one route. `Row` in generator/tfgpu/judging/verdicts.py describes the members.
  Stack = Struct.new(:id, :tensorflow, :route, :os, :cuda, :cudnn, :python, :libraries, :revision,
                     :avx, :evidence, :evidence_note, :downloads, :archives, :build, :verdicts,
                     :caution, :titles, :packages, :virtual, :adapted_titles, :runtime,
                     :for_several_cards, keyword_init: true) do
    def with(**changes)
      self.class.new(**to_h.merge(changes))
    end

    # Returns the stack as it is with forward compatibility on these cards.
    def forward_to(cards)
      with(verdicts: verdicts.merge(cells(cards, "on_request")))
    end

    def title
      titles.values.first
    end

    def title_for(cards, edition)
      return adapted_titles.fetch(edition) if adapted_titles && cells(cards, "adapted").any?

      titles.fetch(edition)
    end

    # Maps each card to one member of its verdict, where that is set.
    def cells(cards, part)
      cards.to_h { |card| [card, verdicts[card][part]] }.compact
    end

    # Returns the oldest driver with which the stack runs on all these cards.
    def oldest_driver(cards)
      Version.in_order(cells(cards, "driver").values).last
    end

    def release
      Version[tensorflow]
    end
  end
end
