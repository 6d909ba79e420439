-- Run by tests/lsp.rs, in a project that holds "my specs/Clock.tla".

local results, progress, outdated = {}, {}, {}
local client, buffer

local function await(what, condition)
  assert(vim.wait(120000, condition, 10), 'waited in vain for ' .. what .. '\n'
    .. vim.inspect({ vim.diagnostic.get(buffer), results }))
end

local function same(actual, expected)
  assert(vim.deep_equal(actual, expected), vim.inspect(actual) .. ' is not ' .. vim.inspect(expected))
end

local function holds(text, part)
  assert(text:find(part, 1, true), text .. ' lacks ' .. part)
end

local function ask(method, params)
  local answer = assert(vim.lsp.buf_request_sync(buffer, method, params, 120000))[client]
  return answer.result, answer.error or answer.err
end

local function lenses()
  return ask('textDocument/codeLens', { textDocument = { uri = vim.uri_from_bufnr(buffer) } })
end

local function lens(title)
  for _, each in ipairs(lenses()) do
    if each.command.title:find(title, 1, true) then return each end
  end
  error('no lens ' .. title .. ' in ' .. vim.inspect(lenses()))
end

local function click(title)
  return ask('workspace/executeCommand', lens(title).command)
end

local function command(name)
  return ask('workspace/executeCommand', { command = 'trawl.server.' .. name, arguments = { vim.uri_from_bufnr(buffer) } })
end

local function result(number)
  await('result ' .. number, function() return results[number] ~= nil end)
  return results[number]
end

local function diagnostics(count)
  await(count .. ' diagnostics', function() return #vim.diagnostic.get(buffer) == count end)
  return vim.diagnostic.get(buffer)[1]
end

local function open(settings)
  vim.cmd('set hidden | edit my\\ specs/Clock.tla')
  buffer = vim.api.nvim_get_current_buf()
  local function keep(list) return function(_, params) table.insert(list, params) end end
  client = vim.lsp.start_client({
    cmd = { vim.env.TRAWL, 'lsp' },
    init_options = settings,
    handlers = { ['trawl/result'] = keep(results), ['trawl/progress'] = keep(progress), ['trawl/outdated'] = keep(outdated) },
  })
  vim.lsp.buf_attach_client(buffer, client)
  await('the server', function() return (vim.lsp.get_client_by_id(client) or {}).initialized end)
end

local scenarios = {}

function scenarios.edit()
  open({ checkArguments = { '--workers', '1' } })
  vim.cmd('8s/Beyond/Beyoond/')
  local typo = diagnostics(1)
  holds(typo.message, 'did you mean `Beyond`?')
  same({ typo.lnum, vim.fn.getline(8):sub(typo.col + 1, typo.end_col) }, { 7, 'Beyoond' })
  holds(select(2, click('Check')).message, 'save Clock.tla first')
  vim.cmd('8s/Beyoond/Beyond/')
  diagnostics(0)
  same(vim.fn.isdirectory('my specs/.trawl'), 0)

  vim.cmd('normal! 8G$')
  vim.lsp.buf.definition()
  await('the jump', function() return vim.fn.expand('%:t') == 'Limits.tla' end)
  same(vim.fn.getline('.'), 'Beyond == Most')
  vim.api.nvim_set_current_buf(buffer)

  click('Check')
  same(result(1).verdict, 'invariant')
  local violation = diagnostics(1)
  same({ violation.lnum, vim.fn.getline(8):sub(violation.col + 1, violation.end_col) }, { 7, 'hour < Beyond' })
  holds(violation.message, 'Safe is false in state 4.\nhour = 3   since state 4: Tick')
  same(lens('Tick: taken 3 times').range.start.line, 4)
  holds(command('report').html, '<html')
  same(command('results')[1].text, 'Invariant Safe is violated')

  vim.cmd([[5s/.*/Tick == hour' = (hour + 1) % 3/]])
  await('the result to age', function() return #outdated == 1 end)
  diagnostics(0)
  lens('Outdated')
  vim.cmd('silent write')
  click('Check')
  same(result(2).text, 'No error found: 3 states, depth 3')

  os.remove('my specs/Clock.cfg')
  holds(select(2, command('check')).data.missingConfig, 'Clock.cfg')
  click('Write a configuration')
  holds(table.concat(vim.fn.readfile('my specs/Clock.cfg')), 'Most = ???')
end

-- This model has no end.
function scenarios.stop()
  open({ checkOnSave = true, checkOnSaveSeconds = 0.3, checkArguments = { '--workers', '1', '--memory', '256MiB' } })
  local function run_then_stop(title)
    local before = #progress
    click(title)
    await('progress', function() return #progress > before + 1 and progress[#progress].figures.distinct > 0 end)
    click('Stop')
  end
  run_then_stop('Check')
  same({ result(1).verdict, result(1).resumable }, { 'stopped', true })

  vim.cmd('silent write')
  same({ result(2).mode, result(2).verdict }, { 'save', 'stopped' })
  lens('Unfinished: out of time')

  run_then_stop('Resume')
  same(result(3).report.resumed_at, result(1).report.distinct)

  click('Simulate')
  click('Stop')
  same({ result(4).mode, result(4).verdict }, { 'simulate', 'stopped' })
  lens('Resume')
end

local ok, failure = xpcall(scenarios[vim.env.SCENARIO], debug.traceback)
io.stdout:write(ok and 'passed\n' or failure .. '\n')
vim.cmd(ok and 'qall!' or 'cquit')
