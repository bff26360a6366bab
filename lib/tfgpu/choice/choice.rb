# frozen_string_literal: true

require_relative "search"

module TFGPU
  # The earlier name of Search, until its callers have moved.
  Choice = Search
end
